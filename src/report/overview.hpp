#pragma once

#include <string>
#include <vector>

#include "analysis/facility.hpp"
#include "report/table.hpp"

namespace jobwatt {

/// "solver finished in 10.0 s on 4 nodes"
std::string headline(const RunSummary& run);

/// The main figures, as rows of a label and a line.
Table overview(const RunSummary& run, const Facility& facility);

/// One figure that stands alone, with what it rests on.
struct KeyFigure {
  std::string label;
  std::string value;
  std::string note;
};

/// The few that head a page.
std::vector<KeyFigure> key_figures(const RunSummary& run, const Facility& facility);

/// One line for each kind of warning, however many nodes have it, unless `all` are wanted.
std::vector<std::string> warning_lines(const RunSummary& run, bool all);

}  // namespace jobwatt
