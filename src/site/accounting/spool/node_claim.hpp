#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/node_summary.hpp"

namespace jobwatt::site {

/// A job's claim to a part of some hardware for a time.
struct Claim {
  double begin_s = 0;
  double end_s = 0;
  double part = 0;        ///< From 0 to 1, as a mean over that time.
  double least_part = 0;  ///< In any one second.
  double joules = 0;      ///< What it is billed for that.

  double seconds() const { return end_s - begin_s; }
  bool is_whole() const { return least_part >= 1; }
};

/// What a job's share of one node is made of, so that it can be compared with other jobs' there.
struct NodeClaim {
  struct Slice {
    Claim shared;           ///< Of all hardware but the job's own GPUs.
    double gpu_joules = 0;  ///< Those it claims in full.
  };

  /// Times are seconds since that boot. Without one they are seconds since 1970.
  std::string boot_id;
  std::vector<Slice> slices;           ///< In the order of time.
  std::map<std::string, double> gpus;  ///< Each one's fraction of the GPUs' joules.

  /// Its joules add up to the node's share. It has no slices if there is none.
  static NodeClaim of(const analysis::NodeSummary& node);
};

}  // namespace jobwatt::site
