#pragma once

#include <vector>

#include "analysis/timeline.hpp"

namespace jobwatt::compat::ear {

/// What gets a row of its own: a rank or a worker, or whatever ran while there was none.
struct Process {
  const recording::Execution* execution;  ///< In the timeline.
  analysis::Interval time;
  analysis::Interval node_time;  ///< The unbroken stretch of measured time that it lies in.
};

/// By their begin. Together they cover all the time for which the node was measured.
std::vector<Process> processes_of(const analysis::NodeTimeline& timeline);

}  // namespace jobwatt::compat::ear
