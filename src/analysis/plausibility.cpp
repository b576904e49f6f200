#include "analysis/plausibility.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/estimate.hpp"

namespace jobwatt::analysis {
namespace {

/// A gauge takes the place of a counter that leaves this much more of the energy in doubt.
constexpr double tolerated_doubt = 0.1;
/// A smaller margin is less than the error of the sensor itself, and is not stated.
constexpr double negligible_margin = 0.01;
/// Two valid meters of the same hardware differ by no more than these factors.
constexpr double counter_and_gauge_tolerance = 1.2;
constexpr double whole_and_parts_tolerance = 1.05;
/// Less than the most frugal core draws while it computes.
constexpr double least_watts_of_a_busy_cpu = 0.05;
/// Single intervals are noisier than a mean over the job, so only a gross difference counts.
constexpr double interval_tolerance = 1.25;
/// Many meters average over some seconds without saying so.
constexpr Nanos unstated_lag = 3s;

/// Limits of what hardware draws say nothing of an imported estimate, which may be of one process.
bool is_imported_estimate(const Meter& meter) { return meter.device->source == estimate_source; }

double known_s(const Meter& meter, const MeasuredTime& time) {
  return std::max(time.seconds - meter.sums->whole.missing_s, 1e-9);
}

double highest_mean_watts(const Meter& meter, const MeasuredTime& time) {
  return (meter.sums->whole.value + meter.margin.above) / known_s(meter, time);
}

bool has_slept(const Meter& gauge) {
  return gauge.series->zero_when_asleep && gauge.sums->levels.lowest == 0;
}

/// What the meter lacks for the time in which it fell short, going by the rest of the time.
double shortfall_joules(const Meter& meter, const MeasuredTime& time) {
  const Shortfall& shortfall = meter.sums->shortfall;
  const double other_s = known_s(meter, time) - shortfall.seconds;
  const double other_watts =
      other_s > 1e-6 ? (meter.sums->whole.value - shortfall.shown_joules) / other_s : 0;
  return std::max(shortfall.least_joules, other_watts * shortfall.seconds) - shortfall.shown_joules;
}

Margin margin_of(const Meter& meter, const MeasuredTime& time) {
  const SeriesSums& sums = *meter.sums;
  const auto spans = static_cast<double>(time.spans);
  const double update_s = to_seconds(meter.series->update_period);
  const double above_least =
      std::max(sums.whole.value - least_watts(meter.device->kind) * known_s(meter, time), 0.0);
  if (!meter.series->is_counter) {
    // A mean that lags holds power from before the job, and lacks that of its end.
    const double lag_s = update_s + to_seconds(meter.series->window);
    const double joules =
        sums.levels.spread() * lag_s * spans + sums.freeze.change_watts * sums.freeze.seconds;
    return {std::min(joules, above_least), joules};
  }
  // A reading can be one update old. Over many updates, that is left to the sensor's own error.
  const bool has_few_updates = time.round_s() < 20 * update_s;
  const double stale = has_few_updates ? meter.verdict.watts * update_s * spans : 0;
  return {std::min(sums.steps.below + stale + sums.taken_back, above_least),
          sums.steps.above + stale};
}

MeterStatus status_of_gauge(const Meter& gauge, const MeasuredTime& time) {
  const SeriesSums& sums = *gauge.sums;
  const double window_s = to_seconds(gauge.series->window);
  const bool has_wide_margin = gauge.margin.above > tolerated_doubt * sums.whole.value;
  if (window_s > time.round_s() * (has_wide_margin ? 1 : 2)) return MeterStatus::too_slow;
  const double lag_s = window_s + 3 * to_seconds(gauge.series->update_period);
  return sums.freeze.seconds > std::max(time.seconds / 4, lag_s) ? MeterStatus::frozen
                                                                 : MeterStatus::valid;
}

void check_alone(Meter& meter, const MeasuredTime& time) {
  const SeriesSums& sums = *meter.sums;
  const bool is_counter = meter.series->is_counter;
  CheckResult& verdict = meter.verdict;
  verdict = {basic_status(*meter.series, sums, time), sums.whole.value / known_s(meter, time)};
  if (verdict.status == MeterStatus::always_zero &&
      (has_slept(meter) || (meter.may_stand_by && !is_counter))) {
    verdict.status = MeterStatus::valid;
  }
  if (!meter.is_valid() || sums.whole.value <= 0 || is_imported_estimate(meter)) return;
  meter.margin = margin_of(meter, time);

  // A GPU may be switched off for most of the time, so its highest reading is what counts.
  const bool by_peak = !is_counter && meter.device->kind == recording::DeviceKind::gpu;
  const double watts = by_peak ? sums.levels.highest : highest_mean_watts(meter, time);
  if (watts < least_watts(meter.device->kind) && !meter.may_stand_by) {
    verdict.status = MeterStatus::too_low;
    verdict.expected_watts = least_watts(meter.device->kind);
  } else if (verdict.watts > recording::most_node_watts &&
             meter.device->kind != recording::DeviceKind::part) {
    verdict.status = MeterStatus::too_high;
    verdict.expected_watts = recording::most_node_watts;
  } else if (!is_counter) {
    verdict.status = status_of_gauge(meter, time);
  } else if (sums.steps.below > 0.75 * sums.whole.value) {
    verdict.status = MeterStatus::too_coarse;
  }
}

/// A meter that was right for most of the time is still worth more than the estimate.
void check_shortfall(Meter& meter, const MeasuredTime& time) {
  const Shortfall& shortfall = meter.sums->shortfall;
  if (!meter.is_valid() || shortfall.seconds == 0 || is_imported_estimate(meter)) return;
  const double part = shortfall.seconds / known_s(meter, time);
  const CheckResult failure{
      shortfall.is_below_parts ? MeterStatus::below_parts : MeterStatus::too_low,
      shortfall.shown_joules / shortfall.seconds, shortfall.least_joules / shortfall.seconds,
      part > 0.99 ? 0 : shortfall.seconds};
  if (part > 1.0 / 3) {
    meter.verdict = failure;
  } else {
    meter.partial_failure = failure;
    meter.margin.above += shortfall_joules(meter, time);
  }
}

bool is_clearly_below(const Meter& counter, double gauge_watts, const MeasuredTime& time) {
  return highest_mean_watts(counter, time) * counter_and_gauge_tolerance < gauge_watts;
}

/// Whether the counter lies outside all that the gauge's lag and its few samples can explain.
bool contradicts(const Meter& gauge, const Meter& counter, const MeasuredTime& time) {
  const recording::Series& series = *gauge.series;
  const ValueRange& levels = gauge.sums->levels;
  const double reading_s = to_seconds(std::max<Nanos>({series.period, series.update_period, 1ms}));
  const double readings = known_s(gauge, time) / reading_s;
  if (readings < 3 || levels.highest <= 0) return false;
  // Many gauges average over about a second without saying so.
  const double lag_s = std::max(to_seconds(series.window), 1.0) + 2 * reading_s;
  const double lagging_part = lag_s * static_cast<double>(time.spans) / time.seconds;
  const double uncertainty = levels.spread() * (lagging_part + 1.5 / std::sqrt(readings));
  const double mean = gauge.verdict.watts;
  // Pauses and bursts can both hide between two readings, but hardly for many seconds on end.
  const double least = std::max(std::max(mean - uncertainty, levels.lowest * (1 - lagging_part)) *
                                    (1 - std::min(0.9, 7 / readings)),
                                readings >= 5 && reading_s >= 1 ? 0.8 * levels.lowest : 0);
  const double most = (mean + uncertainty) * (1 + 15 / readings);
  const double counted_least =
      (counter.sums->whole.value - counter.margin.below) / known_s(counter, time);
  return is_clearly_below(counter, least, time) ||
         counted_least > most * counter_and_gauge_tolerance;
}

/// The part of its energy that is missing, or lost in long steps.
double doubt_of(const Meter& meter, const MeasuredTime& time) {
  const SeriesSums& sums = *meter.sums;
  const double steps = (sums.steps.below + sums.steps.above) / 2;
  return meter.missing_s() / time.seconds + (steps > 0 ? steps / sums.whole.value : 0);
}

Meter better_of(Meter counter, Meter gauge, const MeasuredTime& time) {
  // A counter cannot be read, and shows next to nothing, while its device sleeps.
  const bool lacks_sleep = counter.sums->whole.missing_s > gauge.sums->whole.missing_s + 1e-6;
  if (gauge.is_valid() && has_slept(gauge) && (lacks_sleep || !counter.is_valid())) return gauge;
  if (!gauge.is_valid()) {
    return counter.verdict.status == MeterStatus::unread ? gauge : counter;
  }
  if (counter.is_valid()) {
    // A counter sees all of the time and a gauge only samples it, so it has to be much better.
    if (doubt_of(counter, time) > doubt_of(gauge, time) + tolerated_doubt) {
      gauge.failed_counter = counter.partial_failure;
      return gauge;
    }
    if (!contradicts(gauge, counter, time)) {
      // A few readings cannot overrule a counter. If all are higher, its range reaches to them.
      if (is_clearly_below(counter, gauge.sums->levels.lowest, time)) {
        counter.margin.above =
            gauge.verdict.watts * known_s(counter, time) - counter.sums->whole.value;
      }
      return counter;
    }
    counter.verdict.status = MeterStatus::disagrees;
  }
  if (counter.verdict.seconds == 0 && counter.verdict.status == MeterStatus::too_low) {
    counter.verdict.status = MeterStatus::disagrees;
  }
  if (counter.verdict.status == MeterStatus::disagrees) {
    counter.verdict.expected_watts = gauge.verdict.watts;
  }
  gauge.failed_counter = counter.verdict;
  return gauge;
}

/// What the meters drew at the least, as a mean over all of the time.
double least_mean_watts(const Meters& meters, const MeasuredTime& time) {
  double joules = 0;
  for (const Meter* meter : meters) {
    if (meter->is_valid()) joules += meter->sums->whole.value - meter->margin.below;
  }
  return joules / time.seconds;
}

void check_family(std::span<Meter> meters, const recording::Device& member, double parts_watts,
                  MeterStatus failure, const MeasuredTime& time) {
  std::vector<Meter*> family;
  double watts = 0;
  double most_watts = 0;
  for (Meter& meter : meters) {
    if (!is_same_family(*meter.device, member)) continue;
    if (!meter.is_valid()) return;
    family.push_back(&meter);
    watts += meter.verdict.watts;
    most_watts += highest_mean_watts(meter, time);
  }
  if (most_watts * whole_and_parts_tolerance >= parts_watts) return;
  for (Meter* meter : family) meter->verdict = {failure, watts, parts_watts};
}

/// Checks a meter against those that its own source places within it.
void check_own_parts(std::span<const Meter> meters, Meter& whole, const MeasuredTime& time) {
  Meters parts;
  for (const Meter& meter : meters) {
    const recording::Device& device = *meter.device;
    if (device.within == whole.device->name && device.source == whole.device->source) {
      parts.push_back(&meter);
    }
  }
  const double parts_watts = least_mean_watts(parts, time);
  if (highest_mean_watts(whole, time) * whole_and_parts_tolerance >= parts_watts) return;
  whole.verdict.status = MeterStatus::below_parts;
  whole.verdict.expected_watts = parts_watts;
}

Meter check_device(std::optional<Meter> counter, std::optional<Meter> gauge,
                   const MeasuredTime& time) {
  for (std::optional<Meter>* series : {&counter, &gauge}) {
    if (!*series) continue;
    check_alone(**series, time);
    check_shortfall(**series, time);
  }
  Meter meter = counter ? *counter : *gauge;
  if (counter && gauge) meter = better_of(*counter, *gauge, time);
  const double negligible = negligible_margin * meter.sums->whole.value;
  if (std::max(meter.margin.below, meter.margin.above) < negligible) meter.margin = {};
  return meter;
}

void check_wholes(std::span<Meter> meters, const MeasuredTime& time) {
  // From the inside out, so that a part that has failed cannot discredit the whole.
  for (const recording::DeviceKind kind :
       {recording::DeviceKind::cpu, recording::DeviceKind::module, recording::DeviceKind::node}) {
    for (Meter& meter : meters) {
      if (meter.device->kind != kind || !meter.is_valid() || is_imported_estimate(meter)) continue;
      const recording::Device& device = *meter.device;
      // A node's own parts may overlap, as the applications in EAR's files do.
      if (kind != recording::DeviceKind::node) check_own_parts(meters, meter, time);
      check_family(meters, device, least_watts(kind) + least_watts_of_a_busy_cpu * time.busy_cpus,
                   MeterStatus::too_low, time);
      if (kind == recording::DeviceKind::cpu) continue;
      const MeterSelection selection = choose_meters(meters, time.seconds);
      const double modules =
          kind == recording::DeviceKind::node ? least_mean_watts(selection.modules, time) : 0;
      check_family(meters, device,
                   std::max(modules, least_mean_watts(meters_inside(device, selection), time)),
                   MeterStatus::below_parts, time);
    }
  }
}

}  // namespace

double least_watts(recording::DeviceKind kind) {
  switch (kind) {
    case recording::DeviceKind::gpu:
      return 1;
    case recording::DeviceKind::module:
      return 0.5;
    case recording::DeviceKind::node:
      return 0.3;
    case recording::DeviceKind::cpu:
      return 0.1;
    case recording::DeviceKind::dram:
      return 0.005;
    default:
      return 0;
  }
}

MeterStatus basic_status(const recording::Series& series, const SeriesSums& sums,
                         const MeasuredTime& time) {
  if (time.round_s() < to_seconds(series.update_period)) return MeterStatus::too_short;
  if (sums.whole.missing_s >= time.seconds * (1 - 1e-9)) return MeterStatus::unread;
  return sums.whole.value > 0 ? MeterStatus::valid : MeterStatus::always_zero;
}

Meters meters_inside(const recording::Device& whole, const MeterSelection& selection) {
  Meters inside = selection.cpus;
  const bool is_node = whole.kind == recording::DeviceKind::node;
  if (is_node && (inside.empty() || !inside.front()->device->includes_dram)) {
    inside.insert(inside.end(), selection.drams.begin(), selection.drams.end());
  }
  for (const Meter* gpu : selection.gpus) {
    const recording::Device& device = *gpu->device;
    if (device.kind == recording::DeviceKind::gpu &&
        (is_node || device.source == whole.includes_gpus_of)) {
      inside.push_back(gpu);
    }
  }
  std::erase_if(inside, [](const Meter* meter) { return !meter->is_valid(); });
  return inside;
}

std::vector<Meter> check_meters(std::span<const DeviceSeries> devices, const MeasuredTime& time) {
  std::vector<Meter> meters;
  meters.reserve(devices.size());
  for (const auto& [counter, gauge] : devices) meters.push_back(check_device(counter, gauge, time));
  check_wholes(meters, time);
  // If a gauge has overruled its counter and then failed itself, the counter gets another chance.
  bool has_changed = false;
  for (std::size_t i = 0; i < meters.size(); ++i) {
    if (meters[i].is_valid() || !meters[i].failed_counter) continue;
    const Meter counter = check_device(devices[i].counter, std::nullopt, time);
    if (!counter.is_valid()) continue;
    meters[i] = counter;
    has_changed = true;
  }
  if (has_changed) check_wholes(meters, time);
  return meters;
}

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
  if (shown.value * interval_tolerance >= least) {
    lasted_s_ = 0;
    pending_ = {};
    return;
  }
  lasted_s_ += seconds;
  pending_.add({seconds, shown.value, least, parts_joules == least});
  const double update_s = to_seconds(std::max(series.update_period, series.period));
  // No lag takes a gauge below what the hardware can draw, while a counter may just be late.
  const bool is_impossible =
      !series.is_counter && shown.value * interval_tolerance < least_watts * seconds;
  if (is_impossible ||
      lasted_s_ > to_seconds(series.window) + 2 * update_s + to_seconds(unstated_lag)) {
    total_.add(std::exchange(pending_, {}));
  }
}

}  // namespace jobwatt::analysis
