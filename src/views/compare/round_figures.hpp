#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/run_summary.hpp"

namespace jobwatt::views::compare {

/// One value for each round.
using RoundValues = std::vector<double>;

struct RoundFigures {
  RoundValues seconds;
  // Each of these is empty unless every round has the figure.
  RoundValues joules;  ///< The job's share, or its upper bound if that is too small to resolve.
  RoundValues node_joules;
  RoundValues cpu_seconds;
  RoundValues peak_bytes;
  std::map<std::string, RoundValues> regions;   ///< Own joules of the job's share.
  std::map<std::string, RoundValues> counters;  ///< What was added.
};

/// A region's energy is fitted over the whole run, and divided among the rounds as its share by
/// time of each interval was. Throws Error.
RoundFigures figures_by_round(const analysis::RunSummary& run);

}  // namespace jobwatt::views::compare
