#pragma once

#include <string>
#include <vector>

#include "analysis/run_summary.hpp"
#include "run/tune/grid.hpp"
#include "settings/settings.hpp"

// What a search cannot learn from the meters that its first run had.

namespace jobwatt::run::tune {

/// Leaves only its first value to each knob that sets a clock whose hardware has no meter: the
/// faster clock would seem to save, whatever it draws. Returns a warning for each.
std::vector<analysis::Warning> hold_unseen_knobs(std::vector<Knob>& knobs,
                                                 const std::vector<std::string>& command,
                                                 const analysis::RunSummary& run);

std::vector<analysis::Warning> meter_warnings(const analysis::RunSummary& run,
                                              const Settings& settings);

}  // namespace jobwatt::run::tune
