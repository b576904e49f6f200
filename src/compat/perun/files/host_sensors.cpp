#include "compat/perun/files/host_sensors.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/active_executions.hpp"
#include "analysis/codecarbon_runs.hpp"
#include "analysis/estimate.hpp"
#include "recording/json_payloads.hpp"
#include "settings/settings.hpp"

namespace jobwatt::compat::perun {
namespace {

/// Beyond this, float32 seconds are coarser than a tenth of a millisecond.
constexpr double longest_float32_s = 1024;

bool same_joules(double left, double right) { return std::abs(left - right) <= 1e-9 * left + 1e-9; }

SensorCurve device_sensor(const analysis::NodeSummary& node, const analysis::NodeTimeline& timeline,
                          std::size_t index) {
  const analysis::DeviceSummary& meter = node.devices[index];
  SensorCurve sensor{.name = meter_name(meter.device),
                     .metadata = {{"source", meter.device.source}, {"name", meter.device.model}},
                     .amounts = timeline.devices[index],
                     .energy = meter.energy};
  if (meter.device.source == analysis::estimate_source && has_own_estimate(node)) {
    const Settings model = restore_settings(node.header.settings, {});
    sensor.name.id = "cpu_estimate";
    sensor.metadata[key::idle_watts] = fmt::format("{}", model.estimate_idle_watts);
    sensor.metadata[key::busy_watts] = fmt::format("{}", model.estimate_busy_watts);
    sensor.metadata[key::range] = fmt::format("{}", model.estimate_range);
    if (node.header.node.power_curve) {
      recording::Header cpus{.version = node.header.version};
      cpus.node = {.cores = node.header.node.cores, .power_curve = node.header.node.power_curve};
      sensor.metadata[key::power_curve] = recording::encode_description({cpus});
    }
  }
  return sensor;
}

/// The devices behind one part of the split, or the part as a whole if no source's add up to it.
std::vector<SensorCurve> part_sensors(const analysis::NodeSummary& node,
                                      const analysis::NodeTimeline& timeline,
                                      const std::string& group, const analysis::Energy& part,
                                      const analysis::Curve& curve) {
  std::map<std::string, std::vector<std::size_t>> families;  // the counted ones have no name
  for (std::size_t i = 0; i < node.devices.size(); ++i) {
    const analysis::DeviceSummary& meter = node.devices[i];
    if (!meter.energy.available() || meter_name(meter.device).group != group) continue;
    families[meter.counted ? "" : meter.device.source].push_back(i);
  }
  for (const auto& [source, members] : families) {
    double joules = 0;
    for (const std::size_t i : members) joules += node.devices[i].energy.joules;
    if (!same_joules(joules, part.joules)) continue;
    std::vector<SensorCurve> sensors;
    for (const std::size_t i : members) sensors.push_back(device_sensor(node, timeline, i));
    return sensors;
  }
  return {{.name = {group + "_all", "jobwatt", group}, .amounts = curve, .energy = part}};
}

std::vector<SensorCurve> meter_sensors(const analysis::NodeSummary& node,
                                       const analysis::NodeTimeline& timeline) {
  if (!node.energy.available()) return {};
  const analysis::Split& split = node.split;
  const double parts = split.cpu.joules + split.dram.joules + split.gpu.joules;
  const bool are_all = same_joules(parts, node.energy.joules);
  std::vector<SensorCurve> sensors;
  const auto add = [&](const std::string& group, const analysis::Energy& part,
                       const analysis::Curve& curve) {
    if (!part.available() || (!are_all && parts > node.energy.joules)) return;
    std::ranges::move(part_sensors(node, timeline, group, part, curve),
                      std::back_inserter(sensors));
  };
  add("cpu", split.cpu, timeline.cpu);
  add("ram", split.dram, timeline.dram);
  add("gpu", split.gpu, timeline.gpu);
  const auto counted = std::ranges::find_if(node.devices, &analysis::DeviceSummary::counted);
  if (are_all || counted == node.devices.end()) return sensors;

  const std::string kind = node.energy.covers == analysis::covers_node ? "node" : "module";
  SensorCurve rest{.name = {"other_rest_of_" + kind, backend_of(counted->device.source), "other"},
                   .metadata = {{key::rest_of, kind}},
                   .amounts = timeline.total,
                   .energy = node.energy};
  for (const SensorCurve& part : sensors) {
    for (std::size_t i = 0; i < part.amounts.size(); ++i) {
      rest.amounts[i].value -= part.amounts[i].value;
    }
  }
  sensors.push_back(std::move(rest));
  return sensors;
}

/// A reading describes the time since the one before it, and the first repeats the second.
RawData readings_of(const SensorCurve& sensor, const std::vector<IntervalPart>& round) {
  const Nanos origin = round.front().span.begin;
  const bool is_long = to_seconds(round.back().span.end - origin) > longest_float32_s;
  const NumberFormat clock{.unit = "s", .dtype = is_long ? "float64" : "float32"};
  const NumberFormat format = sensor.resource ? sensor.resource->format() : NumberFormat{"W"};
  RawData raw{{clock, {0}}, {format, {0}}};
  std::vector<double> totals{0};
  const auto add = [&](Nanos time, double rate, double gain) {
    raw.timesteps.values.push_back(clock.stored(to_seconds(time - origin)));
    raw.values.values.push_back(format.stored(rate / format.magnitude));
    totals.push_back(totals.back() + gain);
  };
  Nanos reached = origin;
  for (const IntervalPart& piece : round) {
    if (piece.span.begin > reached) add(piece.span.begin, unknown, 0);
    reached = piece.span.end;
    const analysis::Integral amount = piece.of(sensor.amounts);
    const std::optional<double> rate = known_rate(amount, piece.span);
    const bool keeps_integral = sensor.resource == nullptr && (rate || amount.value != 0);
    add(reached, keeps_integral ? amount.value / piece.span.seconds() : rate.value_or(unknown),
        amount.value);
  }
  raw.values.values[0] = raw.values.values[1];

  const auto rounded = [&](double factor) {
    for (double& total : totals) total = std::round(total * factor);
    return std::move(totals);
  };
  if (sensor.resource && sensor.resource->is_traffic()) {
    raw.values.values = rounded(1);
  } else if (!sensor.resource && !sensor.metadata.contains(key::rest_of)) {
    raw.counter = {NumberFormat::whole("J", 1e-6), rounded(1e6)};
  } else if (std::ranges::any_of(raw.values.values, [](double each) { return std::isnan(each); })) {
    raw.values.format.dtype = "float64";  // an integer cannot be unknown
  }
  return raw;
}

std::pair<analysis::Integral, double> sum_over(const analysis::Curve& curve,
                                               const std::vector<IntervalPart>& round) {
  analysis::Integral sum;
  double seconds = 0;
  for (const IntervalPart& piece : round) {
    sum += piece.of(curve);
    seconds += piece.span.seconds();
  }
  return {sum, seconds};
}

}  // namespace

std::vector<SensorCurve> sensors_of(const analysis::NodeSummary& node,
                                    const analysis::NodeTimeline& timeline) {
  std::vector<SensorCurve> sensors = meter_sensors(node, timeline);
  const int cpus = node.header.node.cpus;
  for (const auto& [series, amounts] : timeline.series) {
    const Resource* resource = resource_of(series);
    if (resource == nullptr || (series.quantity == recording::quantity::cpu_time && cpus <= 0))
      continue;
    SensorCurve& sensor = sensors.emplace_back(
        SensorCurve{resource->name(series), {{"source", series.source}}, amounts, resource});
    if (resource->group == "cpu") sensor.metadata[key::cpus] = std::to_string(cpus);
    if (resource->group == "ram") {
      sensor.metadata["total_ram_byte"] = std::to_string(node.header.node.memory_bytes);
    }
    if (series.quantity != recording::quantity::cpu_time) continue;
    for (analysis::Integral& amount : sensor.amounts) amount.value *= 100.0 / cpus;
  }
  return sensors;
}

std::map<std::size_t, std::vector<IntervalPart>> rounds_of(const analysis::NodeTimeline& timeline) {
  analysis::ActiveExecutions active;
  for (const auto& [name, execution] : timeline.executions) active.add(execution);
  std::map<std::size_t, std::vector<IntervalPart>> rounds;
  const std::vector<analysis::Interval>& intervals = timeline.intervals;
  for (const analysis::Window& window : active.windows()) {
    const Nanos begin = timeline.on_axis(window.span.begin);
    const Nanos end =
        window.span.end == Instant::max() ? Nanos::max() : timeline.on_axis(window.span.end);
    std::size_t i = std::ranges::upper_bound(intervals, begin, {}, &analysis::Interval::end) -
                    intervals.begin();
    for (; i < intervals.size() && intervals[i].begin < end; ++i) {
      const analysis::Interval span{std::max(begin, intervals[i].begin),
                                    std::min(end, intervals[i].end)};
      rounds[window.round].push_back({span, i, span.seconds() / intervals[i].seconds()});
    }
  }
  return rounds;
}

analysis::Energy energy_in(const SensorCurve& sensor, const std::vector<IntervalPart>& round) {
  const analysis::Integral sum = sum_over(sensor.amounts, round).first;
  return {.joules = sum.value,
          .estimated_joules = sensor.energy.estimated ? sum.value : 0,
          .missing_s = sum.missing_s,
          .covers = sensor.energy.covers,
          .measured = sensor.energy.measured,
          .estimated = sensor.energy.estimated};
}

Node sensor_node(const SensorCurve& sensor, const std::vector<IntervalPart>& round) {
  const std::string& group = sensor.name.group;
  Node node{sensor.name.id, TreeLevel::sensor, group, sensor.metadata};
  node.raw = readings_of(sensor, round);
  const auto [sum, seconds] = sum_over(sensor.amounts, round);
  node.metrics["runtime"] = Metric::of({"s"}, seconds, "max");
  const std::optional<double> mean = known_rate(sum, {0s, from_seconds(seconds)});
  if (sensor.resource == nullptr) {
    node.state_basis(energy_in(sensor, round));
    if (!mean && sum.value == 0) return node;
    for (const std::string& prefix : {std::string(), (group == "ram" ? "dram" : group) + '_'}) {
      node.metrics[prefix + "energy"] = Metric::of({"J"}, sum.value);
      node.metrics[prefix + "power"] = Metric::of({"W"}, sum.value / seconds);
    }
  } else if (const Resource& resource = *sensor.resource; mean && !resource.metric.empty()) {
    node.metrics[std::string(resource.metric)] =
        Metric::of(resource.format(), resource.is_traffic() ? sum.value : *mean,
                   resource.unit == "%" ? "mean" : "sum");
  }
  return node;
}

}  // namespace jobwatt::compat::perun
