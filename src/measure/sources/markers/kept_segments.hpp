#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"

// A process that marks keeps no descriptor of its memory, so it could not send that again if the
// sampler died. Its wrapper keeps one instead, and the process never notices a change of samplers.

namespace jobwatt::measure {

struct SegmentOwner {
  std::string execution;
  int pid = 0;
  std::string variables;  ///< Those that tell its rank and its GPUs.
};

struct MarkerSegment {
  SegmentOwner owner;
  Descriptor memory;
};

/// Passes a segment from the sampler to the wrapper of its execution.
using SegmentSink = std::function<void(MarkerSegment)>;

/// The wrapper's side.
class KeptSegments {
 public:
  /// They may take half of the wrapper's descriptors; more are not kept.
  void keep(MarkerSegment segment);
  void forget(const std::string& execution);
  /// Sends those of an execution to a new sampler, which will ask for them to be kept again.
  void hand_over(const std::string& execution, const std::string& address);

 private:
  std::vector<MarkerSegment> segments_;
};

}  // namespace jobwatt::measure
