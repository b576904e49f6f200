#pragma once

#include "measure/sampler/sampler_link.hpp"
#include "run/launch/run_membership.hpp"

namespace jobwatt::run {

/// Where the settings ask a job's runtime for its counters, this names their shared memory to the
/// round, and returns the variables that make the runtime write there.
Environment export_counters(const RunMembership& membership, measure::ExecutionHandle& round);

}  // namespace jobwatt::run
