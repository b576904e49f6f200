#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "analysis/run_summary.hpp"
#include "settings/settings.hpp"

// How site mode gets a job into the account. This layer links no database library: a job is saved
// in the folder `acct-spool`, and "jobwatt acct flush" moves it into `database`.

namespace jobwatt {

/// What the scheduler says of a job.
struct ScheduledJob {
  std::string cluster;
  std::string id;    ///< "4711", or PBS's "88.server".
  std::string apid;  ///< If the hooks are run for one application of the job.
  int restart = 0;
  WallTime start;
  WallTime end;
  uid_t uid = 0;
  std::string user;  ///< Looked up if empty.
  std::string account;
  std::string partition;
  std::string name;
};

/// Saves a job durably in the spool. `run` may lack nodes, or have none. To
/// amend a job, call this again with all that is known by then: the record with the most nodes
/// stands. Returns what went wrong, if anything did.
std::optional<std::string> spool_job(const ScheduledJob& job, const RunSummary& run,
                                     const Settings& settings) noexcept;

/// Moves what is in the spool into the database, which it makes if need be; so it also shows
/// whether the account works. Returns what went wrong, in which case the records wait for the next
/// call.
std::optional<std::string> flush_spool_within(Nanos limit, const Settings& settings) noexcept;

}  // namespace jobwatt
