#include "formats/common/traces.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace jobwatt {
namespace {

constexpr std::size_t most_traced_series = 64;
constexpr float unknown_level = std::numeric_limits<float>::quiet_NaN();

class NodeTracer {
 public:
  NodeTracer(const NodeTimeline& timeline, const TimeGrid& grid)
      : timeline_(timeline), grid_(grid) {}

  /// `level_in` gives the level in an interval, by its number, if that is known.
  void add(TraceName name, auto&& level_in) {
    std::vector<float> levels(grid_.steps, unknown_level);
    std::size_t current = 0;
    double integral = 0;
    double seconds = 0;
    for (std::size_t i = 0; i < timeline_.intervals.size(); ++i) {
      const Interval& interval = timeline_.intervals[i];
      const std::optional<double> level = level_in(i);
      const auto step = static_cast<std::size_t>(interval.begin / grid_.step);
      if (!level || step >= grid_.steps) continue;
      if (std::exchange(current, step) != step) integral = seconds = 0;
      integral += *level * interval.seconds();
      seconds += interval.seconds();
      if (const auto mean = static_cast<float>(integral / seconds); std::isfinite(mean))
        levels[step] = mean;
    }
    traces_.try_emplace(std::move(name), std::move(levels));
  }

  void add_curve(TraceName name, const Curve& curve) {
    if (curve.empty()) return;
    add(std::move(name), [&](std::size_t i) { return known_rate(curve[i], interval(i)); });
  }

  /// Of several meters, one may be missing where the others are not. Spreading their sum over the
  /// known time would invent a peak.
  void add_meters(TraceName name, const Curve& curve) {
    if (curve.empty()) return;
    add(std::move(name), [&](std::size_t i) -> std::optional<double> {
      if (curve[i].missing_s > 0.01 * interval(i).seconds()) return std::nullopt;
      return curve[i].value / interval(i).seconds();
    });
  }

  void add_amounts(TraceName name, const std::vector<double>& amounts) {
    add(std::move(name), [&](std::size_t i) { return amounts[i] / interval(i).seconds(); });
  }

  Traces done() && { return std::move(traces_); }

 private:
  const Interval& interval(std::size_t i) const { return timeline_.intervals[i]; }

  const NodeTimeline& timeline_;
  TimeGrid grid_;
  Traces traces_;
};

/// The devices that make up the total and, where those hold others, the parts inside.
void trace_power(const NodeSummary& node, const NodeTimeline& timeline, NodeTracer& tracer) {
  tracer.add_meters(power_trace(""), timeline.total);
  const bool is_enclosed = std::ranges::any_of(node.devices, [](const DeviceSummary& each) {
    return each.counted && each.device.kind == DeviceKind::node;
  });
  bool has_gpus = false;
  for (std::size_t i = 0; i < node.devices.size(); ++i) {
    const auto& [device, counted, claimed, integrated, energy, whole, by_cpu] = node.devices[i];
    if (!energy.available() || !(counted || claimed) || device.kind == DeviceKind::node) continue;
    has_gpus |= claimed;
    tracer.add_curve(power_trace(device.name + (energy.estimated ? " (estimated)" : "")),
                     timeline.devices[i]);
  }
  if (!is_enclosed) return;
  tracer.add_meters(power_trace("cpu"), timeline.cpu);
  tracer.add_meters(power_trace("dram"), timeline.dram);
  if (!has_gpus) tracer.add_meters(power_trace("gpu"), timeline.gpu);
}

TraceName resource_trace(const Series& series) {
  const std::string line = series.source + '/' + series.device;
  if (series.quantity == quantity::cpu_time) return {ChartKind::resource, "CPU use", "CPUs", line};
  return {ChartKind::resource, series.quantity, series.unit + (series.is_counter ? "/s" : ""), line,
          !series.is_counter};
}

}  // namespace

TraceName power_trace(std::string line) {
  return {ChartKind::power, "Power", "W", std::move(line)};
}

TraceChoice choose_traces(const RunSummary& run) {
  TraceChoice choice;
  for (const auto* region : by_own_energy(run.marks)) {
    if (choice.regions.size() < most_traced_regions) choice.regions.insert(region->first);
  }
  for (const auto& [name, counter] : run.marks.counters) {
    if (choice.counters.size() < most_traced_counters) choice.counters.insert(name);
  }
  for (const NodeSummary& node : run.nodes) {
    for (const SeriesSummary& series : node.series) {
      if (choice.series.size() < most_traced_series &&
          series.name.find("/rank-") == std::string::npos)
        choice.series.insert(series.name);
    }
  }
  return choice;
}

Traces trace_node(const NodeSummary& node, const NodeTimeline& timeline, const TraceChoice& choice,
                  const TimeGrid& grid) {
  NodeTracer tracer(timeline, grid);
  trace_power(node, timeline, tracer);
  for (const auto& [name, thread_seconds] : timeline.regions) {
    if (choice.regions.contains(name))
      tracer.add_amounts({ChartKind::regions, "Regions", "threads", name}, thread_seconds);
  }
  for (const auto& [name, counter] : timeline.counters) {
    if (!choice.counters.contains(name)) continue;
    const std::vector<std::optional<double>>& levels = counter.levels;
    if (!levels.empty())
      tracer.add({ChartKind::counter, name, "", name}, [&](std::size_t i) { return levels[i]; });
    if (levels.empty() || std::ranges::any_of(counter.added, [](double more) { return more != 0; }))
      tracer.add_amounts({ChartKind::counter, name, "/s", name}, counter.added);
  }
  for (const auto& [series, amounts] : timeline.series) {
    if (choice.series.contains(series.name())) tracer.add_curve(resource_trace(series), amounts);
  }
  return std::move(tracer).done();
}

void TraceSum::add(const Traces& node) {
  for (const auto& [name, levels] : node) {
    std::vector<Step>& steps = sums_.try_emplace(name, levels.size()).first->second;
    for (std::size_t i = 0; i < levels.size(); ++i) {
      if (std::isnan(levels[i])) continue;
      steps[i].sum += levels[i];
      ++steps[i].nodes;
    }
  }
}

Traces TraceSum::result() const {
  Traces traces;
  for (const auto& [name, steps] : sums_) {
    std::vector<float>& levels = traces[name];
    for (const Step& step : steps) {
      const double level = name.is_averaged ? step.sum / std::max(step.nodes, 1U) : step.sum;
      levels.push_back(step.nodes == 0 ? unknown_level : static_cast<float>(level));
    }
  }
  return traces;
}

}  // namespace jobwatt
