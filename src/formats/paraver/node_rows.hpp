#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "formats/common/node_curves.hpp"
#include "formats/paraver/run_labels.hpp"

namespace jobwatt::formats::paraver {

struct EventSeries {
  std::uint32_t type = 0;
  std::function<std::int64_t(std::size_t interval)> value;
  const NodeCurve* curve = nullptr;  ///< If there is one, the value changes only where it does.
};

/// What becomes a thread in a node's task.
struct NodeRow {
  std::string device;  ///< Empty for the node itself.
  std::vector<EventSeries> metrics;
};

/// The node, then each of the job's GPUs and ranks. They refer to the arguments.
std::vector<NodeRow> rows_of(const analysis::NodeSummary& node,
                             const analysis::NodeTimeline& timeline,
                             const std::vector<NodeCurve>& curves, RunLabels& labels);

}  // namespace jobwatt::formats::paraver
