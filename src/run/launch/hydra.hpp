#pragma once

#include <string>

#include "base/environment.hpp"
#include "run/launch/scheduler.hpp"

namespace jobwatt::run {

/// What the ranks of one launch by Hydra have in common, and no others. MPICH's puts no such id
/// in the environment, so as a last resort this asks it over PMI.
std::string hydra_key(const Environment& environment, const SchedulerJob& job);

/// Call it as the wrapper ends. Hydra kills all ranks when one that has used PMI exits without
/// sending "finalize". So if only `hydra_key` has used PMI, this sends that.
void finalize_hydra();

}  // namespace jobwatt::run
