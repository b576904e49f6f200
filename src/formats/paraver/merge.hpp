#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run_summary.hpp"

namespace jobwatt::formats::paraver {

struct MergeRequest {
  fs::path trace;  ///< A file, or a COMPSs log folder.
  std::optional<fs::path> out;
  std::string host_map;
  std::optional<Nanos> offset;  ///< From the run's start to the trace's.
  std::optional<Nanos> step;
  std::string task_event;  ///< A type's number or label; by default COMPSs's.
};

struct NodeMatch {
  std::string in_trace;  ///< Empty if the trace lacks the node.
  std::string in_run;    ///< Empty if the run lacks the node.
};

/// How the trace's time relates to the run's.
struct Alignment {
  enum class Method { unix_time, monotonic_time, offset, start };

  Method method = Method::start;
  /// For each node of the run, where on the run's axis the trace has its time 0.
  std::vector<Nanos> trace_starts;
  Nanos typical_start{};
};

struct MergeResult {
  fs::path trace;
  std::uint64_t records = 0;
  bool was_sorted = true;
  std::vector<NodeMatch> nodes;
  Alignment alignment;
  analysis::Energy before_trace;  ///< The trace has no time for this part of the run.
  /// The run's energy, with the types of task as its regions and the warnings of the merge.
  analysis::RunSummary tasks;
  std::uint64_t unmeasured_tasks = 0;
  std::vector<fs::path> files;
};

/// Writes a copy of a trace that also has the run in it. Throws Error.
MergeResult merge_trace(const analysis::RunSummary& run, const MergeRequest& request);

}  // namespace jobwatt::formats::paraver
