#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "formats/paraver/labels.hpp"

// The event types that a run becomes, counted from a first one. Those below 200 have EAR's labels
// and scale, and the numbers that COMPSs gives them, since a view finds its events by either.

namespace jobwatt::formats::paraver {

inline constexpr std::uint32_t usual_first_type = 9'100'000;
/// How many numbers are ours, from the first on.
inline constexpr std::uint32_t type_range = 100'000;

struct EventKind {
  std::uint32_t offset;
  std::string_view label;
};

namespace event {
inline constexpr EventKind cpu_frequency{0, "AVG_CPUFREQ_KHZ"};
inline constexpr EventKind uncore_frequency{1, "AVG_IMCFREQ_KHZ"};
inline constexpr EventKind cpi{4, "CPI"};
inline constexpr EventKind memory_bandwidth{6, "MEM_GBS"};
inline constexpr EventKind io{7, "IO_MBS"};
inline constexpr EventKind time_in_mpi{8, "PERC_MPI"};
inline constexpr EventKind node_power{9, "DC_NODE_POWER_W"};
inline constexpr EventKind dram_power{10, "DRAM_POWER_W"};
inline constexpr EventKind cpu_power{11, "PCK_POWER_W"};
inline constexpr EventKind flop_rate{14, "GFLOPS"};
inline constexpr EventKind l2_misses{16, "L2_MISSES"};
inline constexpr EventKind l3_misses{17, "L3_MISSES"};
inline constexpr EventKind gpu_power{85, "gpu_power"};
inline constexpr EventKind gpu_frequency{86, "gpu_freq"};
inline constexpr EventKind gpu_utilisation{88, "gpu_util"};
inline constexpr EventKind basis{200, "Basis of the node's power"};
inline constexpr EventKind region{201, "Region"};
/// Each other curve takes the next number.
inline constexpr std::uint32_t first_free_offset = 1000;
}  // namespace event

/// Gives numbers to what a run has, as it is met, and labels them.
class RunLabels {
 public:
  /// Labels every type that EAR's views use.
  RunLabels(EventLabels& labels, std::uint32_t first_type);

  std::uint32_t type(EventKind kind) const { return first_type_ + kind.offset; }
  /// The type that has this label, and its precision; that of a new one is `precision`. Nothing if
  /// the numbers have run out.
  std::optional<std::pair<std::uint32_t, int>> free_type(const std::string& label, int precision);
  /// The value that stands for `name` in events of this kind. Values count from 1.
  std::int64_t value(EventKind kind, const std::string& name);

 private:
  EventLabels& labels_;
  std::uint32_t first_type_;
  std::map<std::string, std::uint32_t> free_types_;
  std::map<std::uint32_t, std::map<std::string, std::int64_t>> values_;
};

}  // namespace jobwatt::formats::paraver
