#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "measure/sources/gpu/drm.hpp"

namespace jobwatt::measure {

/// What we take from amdgpu's binary file gpu_metrics. A field that the GPU lacks is empty.
struct AmdMetrics {
  int format = 0;  ///< 1 for a card, 2 and 3 for graphics inside a CPU.
  std::optional<std::int64_t> energy;
  std::optional<std::int64_t> watts;
  std::optional<std::int64_t> busy_percent;
  std::int64_t energy_range = 0;
};

inline constexpr double amd_joules_per_count = 0x1p-16;

/// All fields are empty for a version whose layout we do not know.
AmdMetrics parse_amd_metrics(std::string_view bytes);

/// One PCI device of AMD's: a card, an APU, or one die of an MI250X.
struct AmdCard {
  DrmCard drm;
  bool is_asleep = false;
  AmdMetrics metrics;  ///< As at discovery; empty if it slept.
  Device meter;        ///< Has another card's name if that one's meter covers this die.
};

/// Its files of power in hwmon, the average first. They may exist and fail every read.
std::vector<fs::path> amd_power_files(const DrmCard& card);

std::vector<AmdCard> find_amd_cards(const SourceContext& context);

/// The GPUs that this process may use, as ROCm numbers them. A partitioned card is several.
std::vector<Gpu> rocm_gpus(const SourceContext& context, const std::vector<AmdCard>& cards);

}  // namespace jobwatt::measure
