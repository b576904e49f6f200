#pragma once

#include <vector>

#include "site/accounting/account/rur_log.hpp"

namespace jobwatt::site {

/// Makes a record of each run; of those that measured a node at the same time in one job, a single
/// one, as `report --job` would add them up. A run in gather-dir gives site mode's record of its
/// job.
void read_runs(const std::vector<fs::path>& folders, const Settings& settings,
               const RecordTaker& taker);

}  // namespace jobwatt::site
