#pragma once

#include <string>
#include <vector>

#include "analysis/run_summary.hpp"

namespace jobwatt::views::advice {

/// One way in which a run spent more energy than it had to.
struct Finding {
  std::string code;  ///< Scripts match on it, so it is never renamed.
  std::string evidence;
  /// An upper bound. Several findings may have the same joules at stake, so they are not added.
  analysis::Energy at_stake;
  std::string remedy;

  /// "63 of 64 allocated CPUs were idle: up to 1.20 MJ. Ask for fewer, or set OMP_NUM_THREADS."
  std::string message() const;
};

/// What the rules find in one run, however short it was and however little is at stake.
std::vector<Finding> apply_rules(const analysis::RunSummary& run);

/// The few that are worth a user's time, with the most at stake first. Those of a sum come from
/// its `parts`.
std::vector<Finding> advise(const analysis::RunSummary& run);

}  // namespace jobwatt::views::advice
