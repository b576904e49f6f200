#pragma once

#include <string>
#include <vector>

#include "analysis/run_summary.hpp"
#include "views/report/table.hpp"

namespace jobwatt::views {

// For the overview: the few that matter most. Empty if the job has none.
std::string regions_line(const analysis::RunSummary& run, std::size_t most_named);
std::string counters_line(const analysis::RunSummary& run, std::size_t most_named);

/// Regions, their energy by device, and counters. Some may have no rows.
std::vector<Table> mark_tables(const analysis::RunSummary& run, std::size_t most_rows);

}  // namespace jobwatt::views
