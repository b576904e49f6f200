#pragma once

#include <span>

#include "run/tune/trial.hpp"

namespace jobwatt::run::tune {

/// How a candidate differs from the baseline, as a part of the baseline's figure.
struct Change {
  double value = 0;
  double low = 0;  ///< The ends of its 95% interval.
  double high = 0;
};

/// From at least four runs in which the two take turns. It fits a steady drift too, as of a machine
/// that warms up, which would otherwise pass for a difference.
Change confirmed_change(std::span<const Trial> turns, Goal goal);

}  // namespace jobwatt::run::tune
