#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/timeline.hpp"

namespace jobwatt::formats::paraver {

struct Alignment {
  enum class Method { unix_time, monotonic_time, offset, start };

  Method method = Method::start;
  /// For each node of the run, where on the run's axis the trace has its time 0.
  std::vector<Nanos> trace_starts;
  Nanos typical_start{};
};

/// As the JSON has it: "unix-time".
std::string_view to_string(Alignment::Method method);

/// `clocks` has what the clocks of some of the run's nodes showed at the trace's time 0. One counts
/// if it puts the trace in the time for which its node was measured. An `offset` overrides them.
Alignment align_trace(const analysis::RunSummary& run, const analysis::Timelines& timelines,
                      const std::map<std::size_t, Nanos>& clocks, Nanos trace_length,
                      std::optional<Nanos> offset);

}  // namespace jobwatt::formats::paraver
