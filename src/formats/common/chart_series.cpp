#include "formats/common/chart_series.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace jobwatt::formats {
namespace {

constexpr std::size_t most_charted_series = 64;
constexpr float unknown_level = std::numeric_limits<float>::quiet_NaN();

class NodeSeriesBuilder {
 public:
  NodeSeriesBuilder(const analysis::NodeTimeline& timeline, const TimeGrid& grid)
      : timeline_(timeline), grid_(grid) {
    places_.reserve(timeline.intervals.size());
    for (const analysis::Interval& interval : timeline.intervals) {
      places_.push_back({static_cast<std::size_t>(interval.begin / grid.step), interval.seconds()});
    }
  }

  /// `level_in` gives the level in an interval, by its number, if that is known.
  void add(ChartSeriesName name, auto&& level_in) {
    std::vector<float> levels(grid_.steps, unknown_level);
    std::size_t current = 0;
    double integral = 0;
    double seconds = 0;
    for (std::size_t i = 0; i < places_.size(); ++i) {
      const auto [step, interval_s] = places_[i];
      const std::optional<double> level = level_in(i);
      if (!level || step >= grid_.steps) continue;
      const bool is_first = std::exchange(current, step) != step;
      if (is_first) integral = seconds = 0;
      integral += *level * interval_s;
      seconds += interval_s;
      const auto mean = static_cast<float>(is_first ? *level : integral / seconds);
      if (std::isfinite(mean)) levels[step] = mean;
    }
    series_.try_emplace(std::move(name), std::move(levels));
  }

  void add_curve(ChartSeriesName name, const analysis::Curve& curve) {
    if (curve.empty()) return;
    add(std::move(name), [&](std::size_t i) { return known_rate(curve[i], interval(i)); });
  }

  /// Of several meters, one may be missing where the others are not. Spreading their sum over the
  /// known time would invent a peak.
  void add_meters(ChartSeriesName name, const analysis::Curve& curve) {
    if (curve.empty()) return;
    add(std::move(name), [&](std::size_t i) -> std::optional<double> {
      if (curve[i].missing_s > 0.01 * places_[i].seconds) return std::nullopt;
      return curve[i].value / places_[i].seconds;
    });
  }

  void add_steps(ChartSeriesName name, const analysis::StepCurve& curve,
                 std::optional<double> between_steps) {
    auto step = curve.steps.begin();
    add(std::move(name), [&](std::size_t i) {
      if (step != curve.steps.end() && step->end <= i) ++step;
      return step != curve.steps.end() && step->first <= i ? step->value : between_steps;
    });
  }

  ChartSeries done() && { return std::move(series_); }

 private:
  /// Where an interval lies in the grid.
  struct Place {
    std::size_t step;
    double seconds;
  };

  const analysis::Interval& interval(std::size_t i) const { return timeline_.intervals[i]; }

  const analysis::NodeTimeline& timeline_;
  TimeGrid grid_;
  std::vector<Place> places_;
  ChartSeries series_;
};

/// The devices that make up the total and, where those hold others, the parts inside.
void add_power_series(const analysis::NodeSummary& node, const analysis::NodeTimeline& timeline,
                      NodeSeriesBuilder& builder) {
  builder.add_meters(power_series_name(""), timeline.total);
  builder.add_meters(power_series_name(std::string(share_line)), timeline.share);
  const bool has_node_meter =
      std::ranges::any_of(node.devices, [](const analysis::DeviceSummary& each) {
        return each.counted && each.device.kind == recording::DeviceKind::node;
      });
  bool has_gpus = false;
  for (std::size_t i = 0; i < node.devices.size(); ++i) {
    const analysis::DeviceSummary& each = node.devices[i];
    if (!each.energy.available() || !(each.counted || each.claimed) ||
        each.device.kind == recording::DeviceKind::node)
      continue;
    has_gpus |= each.claimed;
    builder.add_curve(
        power_series_name(each.device.name + (each.energy.estimated ? " (estimated)" : "")),
        timeline.devices[i]);
  }
  if (!has_node_meter) return;
  builder.add_meters(power_series_name("cpu"), timeline.cpu);
  builder.add_meters(power_series_name("dram"), timeline.dram);
  if (!has_gpus) builder.add_meters(power_series_name("gpu"), timeline.gpu);
}

analysis::StepCurve mean_level(const analysis::CounterCurve& counter) {
  analysis::StepCurve mean = counter.levels;
  for (analysis::StepCurve::Step& step : mean.steps) {
    step.value /= std::max(1.0, counter.setters.at(step.first).value_or(1));
  }
  return mean;
}

ChartSeriesName resource_series_name(const recording::Series& series) {
  const std::string line = series.source + '/' + series.device;
  if (series.quantity == recording::quantity::cpu_time)
    return {ChartKind::resource, "CPU use", "CPUs", line};
  return {ChartKind::resource, series.quantity, series.unit + (series.is_counter ? "/s" : ""), line,
          !series.is_counter};
}

}  // namespace

ChartSeriesName power_series_name(std::string line) {
  return {ChartKind::power, "Power", "W", std::move(line)};
}

analysis::CurveNames choose_curves(const analysis::RunSummary& run) {
  analysis::CurveNames choice;
  for (const auto* region : by_own_energy(run.marks)) {
    if (choice.regions.size() < most_charted_regions) choice.regions.insert(region->first);
  }
  for (const auto& [name, counter] : run.marks.counters) {
    if (choice.counters.size() < most_charted_counters) choice.counters.insert(name);
  }
  for (const analysis::NodeSummary& node : run.nodes) {
    for (const analysis::SeriesSummary& series : node.series) {
      if (choice.series.size() < most_charted_series &&
          series.name.find("/rank-") == std::string::npos)
        choice.series.insert(series.name);
    }
  }
  return choice;
}

ChartSeries series_of_node(const analysis::NodeSummary& node,
                           const analysis::NodeTimeline& timeline, const TimeGrid& grid) {
  NodeSeriesBuilder builder(timeline, grid);
  add_power_series(node, timeline, builder);
  for (const auto& [name, cpus] : timeline.activities) {
    builder.add_steps({ChartKind::activities, "Activities", "CPUs", name}, cpus, 0);
  }
  for (const auto& [name, threads] : timeline.regions) {
    builder.add_steps({ChartKind::regions, "Regions", "threads", name}, threads, 0);
  }
  for (const auto& [name, counter] : timeline.counters) {
    if (!counter.levels.empty())
      builder.add_steps({ChartKind::counter, name, "", name, true}, mean_level(counter), {});
    if (counter.levels.empty() || !counter.rates.empty())
      builder.add_steps({ChartKind::counter, name, "/s", name}, counter.rates, 0);
  }
  for (const auto& [series, amounts] : timeline.series) {
    builder.add_curve(resource_series_name(series), amounts);
  }
  return std::move(builder).done();
}

void ChartSeriesSum::add(const ChartSeries& node) {
  for (const auto& [name, levels] : node) {
    std::vector<Step>& steps = sums_.try_emplace(name, levels.size()).first->second;
    for (std::size_t i = 0; i < levels.size(); ++i) {
      if (std::isnan(levels[i])) continue;
      steps[i].sum += levels[i];
      ++steps[i].nodes;
    }
  }
}

ChartSeries ChartSeriesSum::result() && {
  ChartSeries all_series;
  for (auto& [name, steps] : sums_) {
    std::vector<float>& levels = all_series[name];
    levels.reserve(steps.size());
    for (const auto [sum, nodes] : std::exchange(steps, {})) {
      const float divisor = name.is_averaged ? static_cast<float>(nodes) : 1;
      levels.push_back(nodes == 0 ? unknown_level : sum / divisor);
    }
  }
  return all_series;
}

}  // namespace jobwatt::formats
