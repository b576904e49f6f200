#pragma once

#include <string>
#include <vector>

#include "analysis/run_summary.hpp"
#include "base/json.hpp"
#include "views/report/table.hpp"

// Energy by program, by function and by activity.

namespace jobwatt::views {

/// A label and a line each, for the summary. One is left out if it would say nothing.
std::vector<std::vector<std::string>> profile_lines(const analysis::RunSummary& run,
                                                    std::size_t most_named);
/// Some may be empty.
std::vector<Table> profile_tables(const analysis::RunSummary& run, std::size_t most_rows);
/// Adds the keys of the report.
Object&& add_profile(Object&& report, const analysis::RunSummary& run);

}  // namespace jobwatt::views
