#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "formats/paraver/task_log.hpp"
#include "formats/paraver/trace_reader.hpp"

namespace jobwatt::formats::paraver {

/// What has to be known of a trace before it is copied.
struct TraceScan {
  bool sorted = true;
  std::uint64_t records = 0;
  std::size_t communicators = 0;
  Nanos length{};
  /// By the index of a node of the trace: what its own clock showed at the trace's time 0.
  std::map<std::size_t, Nanos> clocks;
  std::uint64_t tasks = 0;  ///< Those that began, on any node.
};

/// Reads the rest of a trace. Events of `task_type` go to `log`, under the number that `groups` has
/// for their node. Throws Error.
TraceScan scan_trace(TraceReader& reader, std::uint32_t task_type,
                     const std::vector<std::optional<std::size_t>>& groups, TaskLog& log);

}  // namespace jobwatt::formats::paraver
