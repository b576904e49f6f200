#pragma once

#include <vector>

#include "analysis/summary_cache.hpp"

namespace jobwatt {

struct LoadedRecording {
  RecordingFile file;
  NodeSummary summary;
};

/// Several recordings of one host and boot as one node, with each device and instant counted once.
/// Those that overlap in time are analysed again, each leaving out what the earlier ones counted.
NodeSummary merge_recordings(std::vector<LoadedRecording> recordings);

}  // namespace jobwatt
