#pragma once

#include "analysis/run_summary.hpp"
#include "views/report/json_parts.hpp"

namespace jobwatt {

Json regions_json(const RunSummary& run);
Json counters_json(const RunSummary& run);
Json timeline_json(const RunSummary& run);

}  // namespace jobwatt
