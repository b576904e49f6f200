#pragma once

#include <vector>

#include "site/accounting/spool/job_record.hpp"

// Turns all the records of one job id into the jobs that count. The order in which records arrived
// makes no difference.

namespace jobwatt::site {

/// One job, as one record: the sum of what the best route says.
struct AccountedJob : JobRecord {
  std::string run_id;       ///< Of a run outside any job, whose `job_id` only files it.
  std::string implausible;  ///< Why its energy cannot be true, if it cannot.
  bool reduced = false;     ///< Other jobs on its nodes claimed some of the same energy.
};

/// The job id of a run outside any job. Its records in RUR's form get the same, so that the account
/// counts the two as one.
std::string key_of_lone_run(const std::string& run_id);

/// Adds a record, or amends the one that it repeats. Returns false if the known one is more
/// complete, and is kept.
bool take_record(std::vector<JobRecord>& known, JobRecord arrival);

/// Figures from the route that saw the most of one job, and its names from any that has them.
/// `records` has the most trusted first.
AccountedJob sum_job(const std::vector<const JobRecord*>& records);

std::vector<AccountedJob> jobs_of(const std::vector<JobRecord>& records);

/// A shorter overlap of two runs is ignored, since each reads the wall clock separately.
inline constexpr double wall_jitter_s = 0.002;

/// Where they differ in a tag, it has all their values, as in "64+128".
Tags joined_tags(const std::vector<const JobRecord*>& records);

/// The code of the finding that has the most at stake in them; empty if they have none.
std::string leading_advice(const std::vector<const JobRecord*>& records);

}  // namespace jobwatt::site
