#pragma once

#include "measure/sampler/plan.hpp"
#include "measure/sampler/recorder.hpp"

namespace jobwatt::measure {

/// Starts the thread that passes a user's commands to the node's workers, and records the answers.
/// It reads a shared file system, so like a source thread it ends only with the process; if it
/// hangs, so does the heartbeat, and parked workers wake.
void start_control_thread(const SamplerPlan& plan, Recorder& recorder);

}  // namespace jobwatt::measure
