#include "analysis/freeze_check.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace jobwatt::analysis {

void FreezeCheck::add(const Integral& gauge, const Integral& load, double seconds) {
  // A short interval shows how counters step rather than how the load changes.
  if (seconds < 0.5 || std::max(gauge.missing_s, load.missing_s) > 1e-6) return;
  const double watts = gauge.value / seconds;
  if (std::abs(watts - std::exchange(watts_, watts)) > 1e-6 * watts) {
    seconds_ = 0;
    last_load_watts_.reset();
    load_ = {};
  }
  seconds_ += seconds;

  // A level counts once the load has kept it for two intervals, which one late reading cannot
  // feign.
  const double now = load.value / seconds;
  const std::optional<double> before = std::exchange(last_load_watts_, now);
  if (before) load_.add({.lowest = std::max(*before, now), .highest = std::min(*before, now)});

  // The coarsest BMCs resolve about a tenth of an idle node's power.
  const double noticeable_watts = std::max(0.15 * watts, 5.0);
  if (load_.spread() > noticeable_watts && seconds_ > longest_.seconds) {
    longest_ = {seconds_, load_.spread()};
  }
}

}  // namespace jobwatt::analysis
