#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"

// A process that marks keeps no descriptor of its memory, so it could not send that again if the
// sampler died. Its wrapper keeps one instead, and the process never notices a change of samplers.

namespace jobwatt {

struct SegmentOwner {
  std::string stay;
  int pid = 0;
  std::string variables;  ///< Those that tell its rank and its GPUs.
};

struct MarkerSegment {
  SegmentOwner owner;
  Descriptor memory;
};

/// Passes a segment from the sampler to the wrapper of its stay.
using KeepSegment = std::function<void(MarkerSegment)>;

/// The wrapper's side.
class KeptSegments {
 public:
  /// They may take half of the wrapper's descriptors; more are not kept.
  void keep(MarkerSegment segment);
  void forget(const std::string& stay);
  /// Sends those of a stay to a new sampler, which will ask for them to be kept again.
  void hand_over(const std::string& stay, const std::string& address);

 private:
  std::vector<MarkerSegment> segments_;
};

}  // namespace jobwatt
