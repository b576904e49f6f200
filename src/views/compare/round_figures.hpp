#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/run_summary.hpp"

namespace jobwatt::compare {

/// One value for each round.
using Sample = std::vector<double>;

struct RoundFigures {
  Sample seconds;
  // Each of these is empty unless every round has the figure.
  Sample joules;  ///< The job's share, or its upper bound if that is too small to resolve.
  Sample node_joules;
  Sample cpu_seconds;
  Sample peak_bytes;
  std::map<std::string, Sample> regions;   ///< Own joules of the job's share.
  std::map<std::string, Sample> counters;  ///< What was added.
};

/// A region's energy is fitted over the whole run, and divided among the rounds as its share by
/// time of each interval was. Throws Error.
RoundFigures figures_by_round(const RunSummary& run);

}  // namespace jobwatt::compare
