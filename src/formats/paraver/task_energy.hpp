#pragma once

#include "analysis/node_summary.hpp"
#include "analysis/spans.hpp"
#include "formats/paraver/labels.hpp"
#include "formats/paraver/task_log.hpp"

namespace jobwatt::formats::paraver {

/// Analyses a node's recordings again with a trace's tasks in place of their regions. `edges` are
/// the node's, and `trace` is when the trace lasted on its clock. Throws Error.
analysis::MarkSummary energy_of_tasks(const analysis::NodeSummary& node,
                                      const TaskLog::Cursor& edges, analysis::Span trace,
                                      const EventLabel& label);

}  // namespace jobwatt::formats::paraver
