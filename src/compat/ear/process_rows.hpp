#pragma once

#include <chrono>
#include <vector>

#include "analysis/attribution/process_division.hpp"
#include "compat/ear/columns.hpp"

namespace jobwatt::compat::ear {

using analysis::Process;
using Seconds = std::chrono::seconds;

/// A process's apps row and its loops. Times are on the run's axis.
struct ProcessRows {
  struct Loop {
    Seconds begin;
    Seconds end;
    RowFigures figures;
  };

  Process process;
  Seconds start;
  Seconds end;
  RowFigures figures;  ///< Over the process's exact time.
  std::vector<Loop> loops;
};

/// Loops end at multiples of `window`, so that those of one node can be added. Like EAR's, they
/// leave out the last fraction of a second.
std::vector<ProcessRows> rows_of_node(const analysis::NodeSummary& node,
                                      const analysis::NodeTimeline& timeline, Seconds window);

}  // namespace jobwatt::compat::ear
