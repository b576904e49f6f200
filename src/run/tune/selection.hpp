#pragma once

#include <optional>
#include <span>

#include "run/tune/trial.hpp"

// Chooses from the trials alone, so a search that is resumed goes on as it would have.

namespace jobwatt::run::tune {

/// Nothing once no setting is likely to beat the best so far. It first tries a shuffled spread of
/// the grid, and then the setting with the highest expected improvement.
std::optional<Setting> next_setting(const Problem& problem, std::span<const Trial> trials);

/// Of the settings that ran and never failed, the one whose saving is the highest, weighted by the
/// chance that it keeps to the slowdown. It may be the baseline.
Setting best_setting(const Problem& problem, std::span<const Trial> trials);

/// Whether it shows that its setting cannot win.
bool rules_out(const Problem& problem, const Trial& trial, std::span<const Trial> trials);

}  // namespace jobwatt::run::tune
