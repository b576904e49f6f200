#pragma once

#include <span>

#include "analysis/node_merge.hpp"
#include "analysis/run_summary.hpp"

namespace jobwatt::analysis {

/// Whether a sampler still writes this recording, has finished it, or died.
State state_of(const LoadedRecording& recording);

/// Adds to `run` what the recordings of one of its runs say is missing or wrong: nodes and ranks
/// that never reported, and clocks that disagree.
void check_arrivals(std::span<const LoadedRecording> recordings, RunSummary& run);

/// Sets the state and the exit status from `nodes`, and names the nodes that are incomplete.
void judge_ending(RunSummary& run);

}  // namespace jobwatt::analysis
