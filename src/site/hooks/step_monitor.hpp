#pragma once

#include "base/descriptor.hpp"
#include "site/hooks/job.hpp"
#include "site/hooks/site.hpp"

namespace jobwatt::site {

/// The life of a jw-step process. It makes the processes below the slurmstepd at the other end of
/// `stepd` an execution in the job's run, and a run of their own. It gives up when `lifeline`
/// closes.
void monitor_step(const Site& site, const SiteJob& job, const KeyValues& order, Descriptor& stepd,
                  const Descriptor& lifeline);

}  // namespace jobwatt::site
