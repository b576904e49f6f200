#pragma once

#include <vector>

#include "analysis/node_merge.hpp"
#include "analysis/run_summary.hpp"

namespace jobwatt::analysis {

struct LoadedRun {
  fs::path folder;
  std::vector<LoadedRecording> recordings;
};

/// Folders that have a recording in common are copies of one run, such as a backup or what a node
/// forwarded. This leaves the first of them, with the longest copy of each recording that any has,
/// and adds a warning for each other one.
std::vector<LoadedRun> join_copies(std::vector<LoadedRun> runs, std::vector<Warning>& warnings);

}  // namespace jobwatt::analysis
