#pragma once

#include <cstdint>
#include <vector>

#include "analysis/timeline.hpp"
#include "formats/paraver/run_labels.hpp"
#include "formats/paraver/trace_writer.hpp"

namespace jobwatt::formats::paraver {

/// Where a node of a run goes in a trace.
struct NodePlace {
  std::uint32_t node = 0;
  Nanos trace_start{};  ///< On the run's axis.
};

struct RunPlacement {
  std::vector<NodePlace> nodes;  ///< One for each of the run's.
  std::uint32_t first_type = usual_first_type;
  /// Whether nodes are "running" while measured. It would spoil another trace's profiles.
  bool with_states = false;
};

/// Adds an application with a task for each node, and one with a task for each process that has
/// regions. Returns the joules that are left out since they came before the trace's start.
double add_run(TraceWriter& trace, const analysis::RunSummary& run,
               const analysis::Timelines& timelines, const RunPlacement& placement);

/// What someone who opens the trace should know of its power and its size.
std::vector<std::string> caveats_of(const analysis::RunSummary& run, const TraceLayout& layout);

}  // namespace jobwatt::formats::paraver
