#pragma once

#include <map>
#include <memory>
#include <string>

#include "analysis/spans.hpp"

namespace jobwatt::analysis {

/// Which of a node's recordings were going on at the same time.
struct NodeConcurrency {
  Concurrency jobs;     ///< Those whose work is not part of another's.
  Concurrency marking;  ///< Those that had a region open.
  std::map<std::string, Concurrency> marking_on_gpu;  ///< By device.
};

/// What the analysis of one recording has to know of the others of its node.
struct OtherRecordings {
  // The times that they count, and that this one therefore leaves out.
  Spans hardware;                     ///< All but GPUs.
  std::map<std::string, Spans> gpus;  ///< By device.
  Spans work;                         ///< The job's own processes were part of what they saw.
  /// Null if none of them overlaps this one.
  std::shared_ptr<const NodeConcurrency> concurrency;
  /// The rounds of the run's earlier launches, which come before this recording's.
  std::size_t earlier_rounds = 0;
};

}  // namespace jobwatt::analysis
