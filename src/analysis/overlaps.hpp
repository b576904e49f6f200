#pragma once

#include <span>
#include <vector>

#include "analysis/node_merge.hpp"
#include "analysis/other_recordings.hpp"

namespace jobwatt::analysis {

/// For each recording of one node, what the others mean to it. Each device and instant is counted
/// by the first recording that has it. The time grows with their number, and not with its square.
std::vector<OtherRecordings> find_overlaps(std::span<const LoadedRecording> recordings);

}  // namespace jobwatt::analysis
