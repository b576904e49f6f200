#pragma once

#include "analysis/run_summary.hpp"
#include "views/report/json_parts.hpp"

namespace jobwatt::views {

Json regions_json(const analysis::RunSummary& run);
Json counters_json(const analysis::RunSummary& run);
Json timeline_json(const analysis::RunSummary& run);

}  // namespace jobwatt::views
