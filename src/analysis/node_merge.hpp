#pragma once

#include <vector>

#include "analysis/analysis_observer.hpp"
#include "analysis/summary_cache.hpp"

namespace jobwatt {

struct LoadedRecording {
  RecordingFile file;
  NodeSummary summary;
};

/// Several recordings of one host and boot as one node, with each device and instant counted once.
/// Those that overlap in time are analysed again, each leaving out what the earlier ones counted.
NodeSummary merge_recordings(std::vector<LoadedRecording> recordings);

/// Analyses a merged node's recordings again in the same way, for an observer. Throws Error.
void retrace_recordings(const std::vector<std::string>& paths, AnalysisObserver& observer);

}  // namespace jobwatt
