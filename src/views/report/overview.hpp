#pragma once

#include <string>
#include <vector>

#include "analysis/facility.hpp"
#include "views/report/table.hpp"

namespace jobwatt::views {

/// "solver finished in 10.0 s on 4 nodes"
std::string headline(const analysis::RunSummary& run);

/// The main figures, as rows of a label and a line. A line counts the regions and the like that it
/// does not name.
Table overview(const analysis::RunSummary& run, const analysis::Facility& facility,
               std::size_t most_named = 3);

/// One figure that stands alone, with what it rests on.
struct KeyFigure {
  std::string label;
  std::string value;
  std::string note;
};

/// The few that head a page.
std::vector<KeyFigure> key_figures(const analysis::RunSummary& run,
                                   const analysis::Facility& facility);

struct WarningGroup {
  std::string text;
  std::vector<std::string> more;  ///< The further ones of its kind.
};

/// The first few warnings of each kind, or `all` of them apart.
std::vector<WarningGroup> warning_groups(const std::vector<analysis::Warning>& warnings,
                                         bool names_hosts, bool all);

/// One line for each kind of warning, however many nodes have it, unless `all` are wanted.
std::vector<std::string> warning_lines(const analysis::RunSummary& run, bool all);

}  // namespace jobwatt::views
