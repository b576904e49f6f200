#pragma once

#include "analysis/run_summary.hpp"
#include "settings/settings.hpp"
#include "site/accounting/spool/job_record.hpp"

namespace jobwatt::site {

/// The figures and times of a run. Which job it is, and whose, is left to the caller.
JobRecord record_of_run(const analysis::RunSummary& run, const Settings& settings);

/// For energy that no run stands behind. The record's `node_s` is what bears the overhead.
void set_energy(JobRecord& record, const analysis::Energy& share, const Settings& settings);

}  // namespace jobwatt::site
