#pragma once

#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "site/hooks/job.hpp"
#include "site/hooks/site.hpp"

// A jw-job process stands for one job on one node from its prolog to its epilog. It keeps the job's
// sampler and the user's lease on readings, and forks a step monitor for each step.

namespace jobwatt::site {

/// The job monitor takes over `lock`, the lock on the job's folder in the spool. Returns once the
/// node has been read, or that is not worth waiting for. Throws Error.
void start_job_monitor(const Site& site, const SiteJob& job, const Descriptor& lock);

/// A job monitor that has ended its recording. It keeps the job's lock while this lives.
struct EndedJobMonitor {
  Descriptor connection;
  std::string key;
};

/// Nothing if no job of that id is being monitored.
std::optional<EndedJobMonitor> end_job_monitor(const Site& site, const SiteJob& job);

/// The main function of jw-step. It makes the processes below the slurmstepd at the other end of
/// `stepd` an execution in the job's run, and a run of their own. It gives up when `monitor_alive`
/// closes.
void monitor_step(const Site& site, const SiteJob& job, const KeyValues& order, Descriptor& stepd,
                  const Descriptor& monitor_alive);

}  // namespace jobwatt::site
