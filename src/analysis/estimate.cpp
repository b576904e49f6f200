#include "analysis/estimate.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/power_model/power_curve.hpp"

namespace jobwatt::analysis {
namespace {

/// A damaged or foreign recording may hold any numbers.
bool is_possible(const recording::PowerCurve& curve) {
  return curve.idle_watts >= 0 && curve.full_watts >= curve.idle_watts && curve.full_watts < 1e15 &&
         curve.exponent >= 0.1 && curve.exponent <= 3 && curve.smt_weight > 0 &&
         curve.smt_weight <= 1 && curve.range >= 1 && curve.range <= 1e9;
}

}  // namespace

EstimateModel EstimateModel::of(const recording::Header& header) {
  return of(header.node, restore_settings(header.settings, {}));
}

EstimateModel EstimateModel::of(const recording::NodeInfo& node, const Settings& settings) {
  const recording::PowerCurve line{
      .idle_watts = settings.estimate_idle_watts * node.cpus,
      .full_watts = settings.estimate_busy_watts * node.cpus,
      .range = settings.estimate_range,
      .basis = fmt::format("{} W for an idle and {} W for a busy logical CPU",
                           settings.estimate_idle_watts, settings.estimate_busy_watts)};
  const bool is_usable = !node.power_curve || is_possible(*node.power_curve);
  return {.enabled = settings.estimate && node.cpus > 0 && is_usable,
          .curve = is_usable ? node.power_curve.value_or(line) : line,
          .cores = node.cores,
          .threads = std::max(node.cpus, 1)};
}

double EstimateModel::watts_per_busy_thread(const Integral& busy, double seconds) const {
  const double known_s = seconds - busy.missing_s;
  const double busy_threads = known_s > 0 ? busy.value / known_s : 0;
  const double rise = curve.full_watts - curve.idle_watts;
  if (busy_threads <= 0 || (curve.exponent == 1 && curve.smt_weight == 1)) return rise / threads;
  return rise *
         std::pow(effective_load(busy_threads, cores, threads, curve.smt_weight), curve.exponent) /
         busy_threads;
}

Integral EstimateModel::joules(const Integral& busy, double seconds,
                               std::optional<double> watts_per_thread) const {
  const double each = watts_per_thread ? *watts_per_thread : watts_per_busy_thread(busy, seconds);
  return {curve.idle_watts * (seconds - busy.missing_s) + each * busy.value, busy.missing_s};
}

Energy EstimateModel::energy(const Integral& joules) const {
  return {.joules = joules.value,
          .estimated_joules = joules.value,
          .below_joules = joules.value - joules.value / curve.range,
          .above_joules = joules.value * curve.range - joules.value,
          .missing_s = joules.missing_s,
          .covers = curve.covers_node ? covers_node : covers_cpu,
          .estimated = true};
}

}  // namespace jobwatt::analysis
