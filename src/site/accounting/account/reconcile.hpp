#pragma once

#include <vector>

#include "site/accounting/spool/job_record.hpp"

// From all that has been said of one job id to the jobs that count. The order in which records
// arrived makes no difference.

namespace jobwatt::site {

/// One job, as one record: the sum of what the best route says.
struct AccountedJob : JobRecord {
  std::string run_id;       ///< Of a run outside any job, whose `job_id` only files it.
  std::string implausible;  ///< Why its energy cannot be true, if it cannot.
  bool reduced = false;     ///< Other jobs on its nodes claimed some of the same energy.
};

/// The same as its records in RUR's form have, so that the two are known for one.
std::string key_of_lone_run(const std::string& run_id);

/// Adds a record, or amends the one that it repeats. Returns false if that one says more, and
/// stands.
bool take_record(std::vector<JobRecord>& known, JobRecord arrival);

/// Figures from the route that saw the most of one job, and its names from any that has them.
/// `records` has the most trusted first.
AccountedJob sum_job(const std::vector<const JobRecord*>& records);

std::vector<AccountedJob> jobs_of(const std::vector<JobRecord>& records);

/// Runs that overlap by less than this do not, since each ties its clock to the wall's anew.
inline constexpr double wall_jitter_s = 0.002;

}  // namespace jobwatt::site
