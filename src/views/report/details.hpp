#pragma once

#include <vector>

#include "analysis/run_summary.hpp"
#include "views/report/table.hpp"

namespace jobwatt::views {

/// The tables below a report's overview; none is empty. Without `all`, they are cut short.
std::vector<Table> detail_tables(const analysis::RunSummary& run, bool all,
                                 std::size_t most_rows = 24);

}  // namespace jobwatt::views
