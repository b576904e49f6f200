#pragma once

#include <vector>

#include "analysis/summary_cache.hpp"

namespace jobwatt::analysis {

class AnalysisObserver;

struct LoadedRecording {
  RecordingFile file;
  NodeSummary summary;
  std::size_t launch = 0;          ///< Its place among the launches of its run.
  std::size_t earlier_rounds = 0;  ///< Those of the launches before it.
};

/// Several recordings of one host and boot as one node, with each device and instant counted once.
/// Those that overlap in time are analysed again, each leaving out what the earlier ones counted.
NodeSummary merge_recordings(std::vector<LoadedRecording> recordings);

/// Analyses a merged node's recordings again in the same way, for an observer. Throws Error.
void retrace_recordings(const NodeSummary& node, AnalysisObserver& observer);

}  // namespace jobwatt::analysis
