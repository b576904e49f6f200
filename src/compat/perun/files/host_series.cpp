#include "compat/perun/files/host_series.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include <fmt/format.h>

#include "analysis/estimate.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "compat/perun/files/sensor_names.hpp"
#include "measure/sources/common/describe.hpp"
#include "recording/json_payloads.hpp"

namespace jobwatt::compat::perun {
namespace {

constexpr double tolerated_integration_error = 0.01;

bool is_meter(const Sensor& sensor) {
  return sensor.raw.values.format.unit == "W" || sensor.raw.is_energy_counter();
}

/// Turns a counter into its rate since the reading before.
RawData rates_of(RawData raw) {
  const std::vector<double>& times = raw.timesteps.values;
  auto& [format, values] = raw.values;
  for (std::size_t i = values.size() - 1; i > 0; --i) {
    double gain = values[i] - values[i - 1];
    // A counter of 64 bits that goes back has started anew.
    if (gain < 0 && format.max < 0x1p63) gain += format.max;
    values[i] = gain / ((times[i] - times[i - 1]) * raw.timesteps.format.magnitude);
  }
  return raw;
}

/// Older releases state the number of CPUs only in the metadata of the RAPL sensors.
int cpus_of_sensors(const std::vector<Sensor>& all) {
  int cpus = 0;
  for (const Sensor& sensor : all) {
    cpus = std::max(cpus, parse_integer<int>(sensor.node.text("count")).value_or(0));
  }
  return cpus;
}

/// The sensor of a resource as today's perun has it.
std::pair<std::string, RawData> in_current_form(const Sensor& sensor) {
  std::string id = sensor.node.id;
  RawData raw = sensor.raw;
  if (raw.counter) raw.values = *raw.counter;  // since perun 1.0, traffic is also a rate
  if (id.ends_with("_CLOCKSM") || id.ends_with("_CLOCKMEM")) id.insert(id.rfind("CLOCK") + 5, "_");
  // Up to 0.5 it is the part of the memory that is in use.
  const auto total_bytes = parse_real(sensor.node.text("total"));
  if (id == "RAM_USAGE" && raw.values.format.unit == "%" && total_bytes) {
    raw.values.format = NumberFormat::whole("B", *total_bytes);
  }
  return {std::move(id), std::move(raw)};
}

recording::Device meter_device(const Sensor& sensor, const std::vector<Sensor>& all) {
  const Node& node = sensor.node;
  const std::string covers = node.text(key::covers);
  recording::Device device{.source = imported_source,
                           .name = printable(node.id),
                           .model = printable(node.text("name", node.text("brand_raw"))),
                           .includes_dram = contains(covers, "dram") && node.device_type != "ram"};
  if (node.text(key::basis) == "estimated") device.source = analysis::estimate_source;
  // On Grace, the socket's meter holds the CPU's, and the module's holds all.
  const bool has_sockets = std::ranges::any_of(
      all, [](const Sensor& each) { return each.node.device_type == "socket"; });
  if (node.text(key::rest_of) == "node") {
    device = {imported_source, "node", recording::DeviceKind::node};
  } else if (node.text(key::rest_of) == "module" || node.id.starts_with("module_power")) {
    device.kind = recording::DeviceKind::module;
    device.includes_dram = contains(covers, "dram") || covers.empty();
    device.includes_gpus_of = imported_source;
  } else if (node.device_type == "socket") {
    device.kind = recording::DeviceKind::cpu;
    device.includes_dram = true;
  } else if (node.device_type == "cpu" || node.device_type == "sysio") {
    device.kind = has_sockets || node.device_type == "sysio" ? recording::DeviceKind::part
                                                             : recording::DeviceKind::cpu;
  } else if (node.device_type == "ram") {
    device.kind = recording::DeviceKind::dram;
  } else if (node.device_type == "gpu") {
    device.kind = recording::DeviceKind::gpu;
    if (device.name.ends_with("_POWER")) device.name.erase(device.name.rfind('_'));
  }
  return device;
}

/// The sum of sensors that were read together, in their unit, times `factor`.
RawData sum_of(const std::vector<Sensor>& sensors, double factor) {
  RawData sum{sensors.front().raw.timesteps};
  sum.values.values.resize(sum.timesteps.values.size());
  for (const Sensor& sensor : sensors) {
    const RawColumn& more = sensor.raw.values;
    for (std::size_t i = 0; i < sum.values.values.size(); ++i) {
      const double value = i < more.values.size() ? more.values[i] : unknown;
      // The rest of a wider meter already holds what a part failed to read.
      const bool is_in_rest = is_meter(sensor) && !sensor.node.metadata.contains(key::rest_of);
      if (!is_in_rest || !std::isnan(value))
        sum.values.values[i] += value * more.format.magnitude * factor;
    }
  }
  return sum;
}

std::vector<Sensor> sensors_where(const std::vector<Sensor>& all, auto&& wanted) {
  std::vector<Sensor> found;
  std::ranges::copy_if(all, std::back_inserter(found), wanted);
  return found;
}

recording::Series level_series(std::string_view quantity, std::string_view unit) {
  return measure::gauge_series({}, quantity, unit,
                               {.scale = unit == "B" || unit == "Hz" ? 1 : 1e-6});
}

}  // namespace

Instant HostSeries::time_of(const RawData& raw, std::size_t index) const {
  const RawColumn& times = raw.timesteps;
  return begin_ + std::chrono::round<std::chrono::microseconds>(
                      from_seconds(times.values[index] * times.format.magnitude));
}

std::vector<formats::Reading>& HostSeries::readings_of(const recording::Device& device,
                                                       recording::Series series) {
  const std::string name = fmt::format("{}/{}/{}", device.source, device.name, series.quantity);
  return entries_.try_emplace(name, Entry{device, std::move(series)}).first->second.readings;
}

void HostSeries::add_levels(const recording::Device& device, const recording::Series& series,
                            const RawData& raw) {
  std::vector<formats::Reading>& readings = readings_of(device, series);
  for (std::size_t i = 0; i < raw.values.values.size(); ++i) {
    if (!readings.empty() && time_of(raw, i) <= readings.back().time) continue;
    const double value = raw.values.values[i] * raw.values.format.magnitude;
    // perun writes 0 for a GPU that it cannot read, and no GPU draws nothing.
    const bool failed = value == 0 && device.kind == recording::DeviceKind::gpu;
    readings.push_back({time_of(raw, i), failed ? unknown : value});
  }
}

/// Each rate holds since the reading before. A counter that starts anew leaves a gap.
void HostSeries::add_rates(const recording::Device& device, recording::Series series,
                           const RawData& raw) {
  const double unit = series.scale;
  std::vector<formats::Reading>& readings = readings_of(device, std::move(series));
  // The counter has to rise between rounds, or analysis would take it for stale.
  double total = readings.empty() ? 1e9 * unit : readings.back().value.value_or(0) + unit;
  for (std::size_t i = 0; i < raw.values.values.size(); ++i) {
    const Instant time = time_of(raw, i);
    if (!readings.empty() && time <= readings.back().time) continue;
    if (i > 0 && !readings.empty()) {
      const double rate = raw.values.values[i] * raw.values.format.magnitude;
      total += std::isfinite(rate) ? rate * to_seconds(time - readings.back().time) : -unit;
    }
    readings.push_back({time, total});
  }
}

void HostSeries::add_meter(const Sensor& sensor, const std::vector<Sensor>& all) {
  const auto& [node, raw] = sensor;
  if (node.metadata.contains(key::idle_watts)) {
    estimate_ = node.metadata;
    return;
  }
  const recording::Device device = meter_device(sensor, all);
  if (raw.is_energy_counter()) {
    // With a limit, a counter that was reset is not taken for one that wrapped.
    add_rates(device,
              measure::energy_series({}, {.scale = 1e-6, .limit = measure::most_watts::module}),
              rates_of(raw));
    return;
  }
  if (node.metadata.contains(key::basis)) {
    const bool is_rest = node.metadata.contains(key::rest_of);
    add_rates(device, measure::energy_series({}, {.scale = 1e-6}),
              is_rest ? sum_of(sensors_where(all, is_meter), 1) : raw);
    return;
  }
  // By the trapezoid rule, as perun does, so that a figure that was published stays the same.
  add_levels(device,
             measure::power_series({}, {.scale = 1e-6, .limit = measure::most_watts::module}), raw);
  const auto stored = node.metrics.find("energy");
  if (!raw.counter || stored == node.metrics.end()) return;
  integrated_joules_ += stored->second.value;
  const auto& [format, counts] = *raw.counter;
  for (std::size_t i = 1; i < counts.size(); ++i) {
    const double gain = counts[i] - counts[i - 1];
    counted_joules_ += (gain < 0 ? gain + format.max : gain) * format.magnitude;
  }
}

void HostSeries::add_resource(const Sensor& sensor) {
  const Node& node = sensor.node;
  std::string id;
  RawData raw;
  std::tie(id, raw) = in_current_form(sensor);
  const auto all = resources();
  const auto known = std::ranges::find_if(all, [&](const Resource& each) {
    return each.group == node.device_type && each.unit == raw.values.format.unit &&
           (each.is_of_gpu() ? id.ends_with(each.id) : id.starts_with(each.id));
  });
  recording::Device device{imported_source, to_identifier(node.id)};
  if (known == all.end() || known->group == "cpu") {
    add_levels(device, level_series("level", printable(raw.values.format.unit)), raw);
    return;
  }
  if (known->is_of_gpu()) {
    device.name = printable(id.substr(0, id.size() - known->id.size()));
    const auto meter = entries_.lower_bound(fmt::format("{}/{}/", device.source, device.name));
    if (meter != entries_.end() && meter->second.device.name == device.name)
      device = meter->second.device;
  } else if (node.id == known->id) {
    device = {std::string(known->source), std::string(recording::device_name::host)};
  }
  if (!known->is_traffic()) {
    add_levels(device, level_series(known->quantity, known->unit), raw);
    return;
  }
  add_rates(device, measure::counter_series({}, known->quantity, "B"), rates_of(std::move(raw)));
}

/// False unless the sensors of that name cover every CPU; perun 1.0 by default keeps the first.
bool HostSeries::add_cpu_mean(const std::vector<Sensor>& all, std::string_view prefix, int cores) {
  const std::vector<Sensor> sensors =
      sensors_where(all, [&](const Sensor& each) { return each.node.id.starts_with(prefix); });
  if (sensors.empty()) return false;
  const auto count = static_cast<int>(sensors.size());
  const int cpus = parse_integer<int>(sensors.front().node.text(key::cpus)).value_or(count);
  // Up to perun 0.7, one sensor is the mean of all CPUs.
  if (sensors.front().node.id == "CPU_USAGE" ? cores == 0 : cpus < cores) return false;
  cpus_ = std::max(cpus_, cpus);
  const std::string host(recording::device_name::host);
  if (prefix == "CPU_USAGE") {
    add_rates({"cpu", host},
              measure::counter_series({}, recording::quantity::cpu_time, "s", {.scale = 1e-9}),
              sum_of(sensors, 0.01 * std::max(cpus, cores) / count));
  } else {
    add_levels({"cpu-frequency", host}, level_series(recording::quantity::frequency, "Hz"),
               sum_of(sensors, 1.0 / count));
  }
  return true;
}

void HostSeries::add_round(const Node& host, Instant begin, int cores) {
  begin_ = begin;
  const std::vector<Sensor> all = host.sensors();
  if (cores <= 0) cores = cpus_of_sensors(all);
  cpus_ = std::max({cpus_, cores, 1});
  for (const Sensor& sensor : sensors_where(all, is_meter)) add_meter(sensor, all);
  const bool has_usage = add_cpu_mean(all, "CPU_USAGE", cores);
  const bool has_frequency = add_cpu_mean(all, "CPU_FREQ", cores);
  for (const Sensor& sensor : all) {
    memory_bytes_ = parse_integer(sensor.node.text("total_ram_byte", sensor.node.text("total")))
                        .value_or(memory_bytes_);
    const bool is_in_mean = (has_usage && sensor.node.id.starts_with("CPU_USAGE")) ||
                            (has_frequency && sensor.node.id.starts_with("CPU_FREQ"));
    if (!is_meter(sensor) && !is_in_mean) add_resource(sensor);
  }
}

void HostSeries::describe(recording::Header& header) const {
  header.node.cpus = cpus_;
  header.node.memory_bytes = memory_bytes_;
  if (const auto text = estimate_.find(key::power_curve); text != estimate_.end()) {
    const recording::Header cpus = recording::decode_description(text->second)
                                       .value_or(recording::Description())
                                       .header.value_or(recording::Header());
    header.node.cores = cpus.node.cores;
    header.node.power_curve = cpus.node.power_curve;
  }
  for (const std::string_view name : {key::idle_watts, key::busy_watts, key::range}) {
    const auto value = estimate_.find(name);
    if (value == estimate_.end()) continue;
    header.settings["estimate"] = "true";
    header.settings[std::string(name.substr(name.find('.') + 1))] = value->second;
  }
}

std::map<std::string, int> HostSeries::gpus() const {
  std::map<std::string, int> names;
  for (const auto& [name, entry] : entries_) {
    if (entry.device.kind == recording::DeviceKind::gpu) names[entry.device.name] = 1;
  }
  return names;
}

void HostSeries::write(formats::RecordingBuilder& recording) const {
  bool has_meter = !estimate_.empty();
  for (const auto& [name, entry] : entries_) {
    recording.add_series(entry.device, entry.series, entry.readings);
    has_meter |= entry.device.kind != recording::DeviceKind::other;
  }
  if (!has_meter) {
    recording.add_event(recording::Notice{
        "imported"_warning, "perun read no energy sensor here, so there is no energy"});
  }
  if (std::abs(integrated_joules_ - counted_joules_) >
      tolerated_integration_error * counted_joules_) {
    recording.add_event(recording::Notice{
        "imported"_warning,
        fmt::format("perun's {} of CPU and DRAM, which is kept, comes from few samples; "
                    "its counters gained {}",
                    format_si(integrated_joules_, "J"), format_si(counted_joules_, "J"))});
  }
}

}  // namespace jobwatt::compat::perun
