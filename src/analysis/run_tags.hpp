#pragma once

#include <span>

#include "analysis/node_merge.hpp"
#include "analysis/run_summary.hpp"

namespace jobwatt::analysis {

/// Enters the tags of the folder that was last added to `run`. Its recordings are in the order of
/// their launches; a later launch wins, and a tag that was added wins over both.
void enter_tags(std::span<const LoadedRecording> recordings, RunSummary& run);

}  // namespace jobwatt::analysis
