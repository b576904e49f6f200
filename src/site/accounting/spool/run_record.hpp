#pragma once

#include "analysis/carbon_file.hpp"
#include "analysis/run_summary.hpp"
#include "settings/settings.hpp"
#include "site/accounting/spool/job_record.hpp"

namespace jobwatt::site {

/// The figures and times of a run. Which job it is, and whose, is left to the caller.
JobRecord record_of_run(const analysis::RunSummary& run, const Settings& settings);

/// For energy that comes from a log and not from a run. The overhead is charged on the record's
/// `node_s`.
void set_energy(JobRecord& record, const analysis::Energy& share, const Settings& settings);

/// For a job of which only the time is known.
std::vector<analysis::DrawnEnergy> drawn_evenly(const std::optional<WallSpan>& time);

/// Its nodes get their parts of the joules by their energy.
void set_advice(JobRecord& record, std::string code, double at_stake_joules);

}  // namespace jobwatt::site
