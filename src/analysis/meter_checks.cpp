#include "analysis/meter_checks.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace jobwatt::analysis {
namespace {

/// Single intervals are noisier than a mean over the job, so only a gross difference counts.
constexpr double tolerance = 1.25;
/// Many meters average over some seconds without saying so.
constexpr Nanos unstated_lag = 3s;

}  // namespace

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

void Shortfall::add(const Shortfall& more) {
  seconds += more.seconds;
  shown_joules += more.shown_joules;
  least_joules += more.least_joules;
  is_below_parts |= more.is_below_parts;
}

void ShortfallCheck::add(const recording::Series& series, const Integral& shown, double least_watts,
                         double parts_joules, double seconds) {
  if (shown.missing_s > 1e-6) return;
  const double least = std::max(least_watts * seconds, parts_joules);
  if (shown.value * tolerance >= least) {
    lasted_s_ = 0;
    pending_ = {};
    return;
  }
  lasted_s_ += seconds;
  pending_.add({seconds, shown.value, least, parts_joules == least});
  const double update_s = to_seconds(std::max(series.update_period, series.period));
  // No lag takes a gauge below what the hardware can draw, while a counter may just be late.
  const bool is_impossible = !series.is_counter && shown.value * tolerance < least_watts * seconds;
  if (is_impossible ||
      lasted_s_ > to_seconds(series.window) + 2 * update_s + to_seconds(unstated_lag)) {
    total_.add(std::exchange(pending_, {}));
  }
}

}  // namespace jobwatt::analysis
