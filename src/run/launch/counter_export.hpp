#pragma once

#include "measure/sampler/sampler_link.hpp"
#include "run/launch/run_membership.hpp"

namespace jobwatt::run {

/// Where the settings ask a job's runtime for its counters, this names their shared memory to the
/// round, and returns the variables that make the runtime write there.
Environment export_counters(const RunMembership& membership, measure::ExecutionHandle& round);

/// A nested run may ask for those counters although the outer run, whose settings are `joined`,
/// does not.
void keep_counter_export(const Settings& own, Settings& joined);

/// For a launcher whose ranks have no wrappers. Throws UsageError if they would share one memory.
void refuse_shared_counters(const Settings& settings, std::string_view launcher);

}  // namespace jobwatt::run
