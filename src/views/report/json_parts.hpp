#pragma once

#include "analysis/energy.hpp"
#include "analysis/run_summary.hpp"
#include "base/json.hpp"
#include "views/advice/advice.hpp"

namespace jobwatt::views {

Json energy_json(const analysis::Energy& energy);
Json split_json(const analysis::Split& split);
Json warning_json(const analysis::Warning& warning);
/// What stands under "job_share" beside the hardware's "energy". More keys can be added.
Object job_share_json(const analysis::Energy& share, double seconds);
/// The same of a run or a node, with what it leaves of the `total`.
Object whole_share_json(const analysis::Energy& share, const analysis::Energy& total,
                        const std::string& rule, double seconds);
/// What a report and a list both say of a run.
Object headline_json(const analysis::RunSummary& run);
Json finding_json(const advice::Finding& finding);

Json regions_json(const analysis::RunSummary& run);
Json counters_json(const analysis::RunSummary& run);
Json control_json(const analysis::RunSummary& run);

}  // namespace jobwatt::views
