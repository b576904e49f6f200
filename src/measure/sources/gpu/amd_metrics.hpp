#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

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

}  // namespace jobwatt::measure
