#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "analysis/timeline.hpp"
#include "recording/reader.hpp"

namespace jobwatt::formats {

/// A sink that reads only the marks of a node's recordings.
class MarksOnlySink : public recording::RecordSink {
 public:
  void describe(const recording::Description& /*description*/) override {}
  void note(const recording::Event& /*event*/) override {}
  void take(std::span<const recording::Block> /*blocks*/) override {}
};

/// The rank of a process, or nothing if it ran in a warm-up.
std::optional<int> measured_rank(const recording::MarkedProcess& process,
                                 const analysis::NodeTimeline& timeline);

/// Stands for the regions of a time whose begins and ends were too many to be recorded.
inline constexpr std::string_view thinned_region = "(too many to show)";

/// From `time` on, a thread is in the regions `open`, the outermost first.
struct RegionChange {
  std::size_t process = 0;        ///< Counts those of the node from 0.
  std::string_view process_name;  ///< "rank 3, pid 4711"
  std::uint32_t thread = 0;
  Nanos time{};  ///< On the run's axis.
  std::span<const std::string> open;
};

/// Whether the node has regions, and every begin and end of them was recorded.
inline bool has_all_edges(const analysis::NodeSummary& node) {
  return node.marks.edges > 0 && node.marks.thinned_edges == 0;
}

/// Each thread's changes come in order, and its last leaves nothing open. Warm-ups are left out.
/// Throws Error.
void read_region_changes(const analysis::NodeSummary& node, const analysis::NodeTimeline& timeline,
                         const std::function<void(const RegionChange&)>& take);

}  // namespace jobwatt::formats
