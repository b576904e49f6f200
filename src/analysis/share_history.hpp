#pragma once

#include <span>
#include <vector>

#include "analysis/spans.hpp"

namespace jobwatt::analysis {

/// A stretch of time in which a job's part of a node, and the node's power, were about steady.
struct ShareSlice {
  Span span;
  double part = 0;           ///< Of the hardware that jobs share, as a mean over the span.
  double least_part = 0;     ///< In any one second.
  double shared_joules = 0;  ///< What that hardware drew, whoever used it.
  double gpu_joules = 0;     ///< What the job's own GPUs drew.
};

/// When a job had which part of a node, in a few slices however long it ran. The account compares
/// jobs by it that know nothing of each other. Its joules only weigh the slices, since the meters
/// are not finally chosen until the end.
class ShareHistory {
 public:
  /// The history of several recordings of a node, whose slices may overlap.
  static ShareHistory of(std::span<const ShareSlice> slices);

  /// Slices come in the order of time.
  void add(const ShareSlice& slice);
  const std::vector<ShareSlice>& slices() const { return slices_; }

 private:
  std::vector<ShareSlice> slices_;
};

}  // namespace jobwatt::analysis
