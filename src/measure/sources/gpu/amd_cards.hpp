#pragma once

#include <vector>

#include "measure/sources/gpu/amd_metrics.hpp"
#include "measure/sources/gpu/drm.hpp"

namespace jobwatt::measure {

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
