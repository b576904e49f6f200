#pragma once

#include "site/hooks/gather_dir.hpp"

// Takes what has been gathered to the account and the outputs. All of it runs as the gather user.

namespace jobwatt::site {

enum class Outputs { skipped, written_once };

/// Accounts for all that has arrived, however often it has been done before, and post-processes it.
/// Throws Error, and the job is then still pending.
void finalize_job(const Site& site, const GatheredJob& gathered, Outputs outputs);

/// Moves what waits in the account's spool into the database. False, and logged, if it still waits.
bool flush_account(const Site& site);

/// Finalizes the jobs that late nodes have added to, or whose `finish` never came, and trims
/// gather-dir unless that was done within `trim_period`. False if something failed.
bool sweep_gather_dir(const Site& site, Nanos trim_period);

}  // namespace jobwatt::site
