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
  Sample joules;                           ///< Empty unless every round has an energy.
  std::map<std::string, Sample> regions;   ///< Own joules.
  std::map<std::string, Sample> counters;  ///< What was added.
};

/// A region's energy is fitted over the whole run, and divided among the rounds as its share by
/// time of each interval was. Throws Error.
RoundFigures figures_by_round(const RunSummary& run);

}  // namespace jobwatt::compare
