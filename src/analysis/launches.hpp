#pragma once

#include <vector>

#include "analysis/node_merge.hpp"

namespace jobwatt::analysis {

/// Commands under one id make one run. Those that ran side by side are one launch and share their
/// rounds; one that came later is another launch, and adds rounds of its own. This gives each
/// recording of a run its `launch` and `earlier_rounds`, sorts them by launch, and returns how many
/// launches there are.
std::size_t number_launches(std::vector<LoadedRecording>& recordings);

}  // namespace jobwatt::analysis
