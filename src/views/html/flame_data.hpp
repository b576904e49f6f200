#pragma once

#include "base/json.hpp"
#include "formats/common/charts.hpp"

namespace jobwatt::views {

/// The flame graphs of the job, its nodes and its ranks, as web/src/report/data.ts describes them.
/// Null for a run without stacks.
Json flame_graphs_json(const analysis::RunSummary& run, const formats::RunCharts& charts);

}  // namespace jobwatt::views
