#pragma once

#include <string>
#include <vector>

#include <fmt/format.h>

#include "measure/sources/common/describe.hpp"
#include "measure/sources/energy/rapl.hpp"
#include "rapl_model.hpp"
#include "recording/header.hpp"
#include "recording/readings.hpp"

namespace jobwatt {

/// What the sources of a busy node with two sockets, four GPUs and eight ranks would read.
class NodeModel {
 public:
  static constexpr int cpus = 128;
  static constexpr int gpus = 4;
  static constexpr int ranks = 8;

  static std::string gpu_device(int gpu) { return fmt::format("nvidia{}", gpu); }
  static std::string rank_device(int rank) { return fmt::format("rank-{}", rank); }

  NodeModel(int node, Nanos rapl_period, Instant origin) : load_(node), origin_(origin) {
    add_meters(rapl_period);
    add_host();
    add_job(node * ranks);
  }

  const recording::Description& description() const { return description_; }

  /// A block for each source, with the ticks since the last call.
  std::vector<recording::Block> read_until(Instant end) {
    std::vector<recording::Block> blocks;
    load_.advance(0.9);
    for (Group& group : groups_) {
      recording::Block& block = blocks.emplace_back(recording::Block{.series = group.ids});
      for (; group.due < end; group.due += group.period) {
        const Nanos late = from_seconds(load_.between(60e-6, 160e-6));
        block.times.emplace_back(std::chrono::floor<std::chrono::microseconds>(group.due + late));
        for (Column& column : group.columns) block.values.push_back(read(column, group.period));
      }
    }
    return blocks;
  }

 private:
  struct Column {
    recording::Series series;
    double busy_level;  ///< A gauge's level or a counter's rate, in the series' unit.
    const Zone* zone;
    double total;
  };
  struct Group {
    std::string source;
    Nanos period;
    Instant due;
    std::vector<recording::SeriesId> ids;
    std::vector<Column> columns;
  };

  std::int64_t read(Column& column, Nanos period) {
    const double level = column.busy_level * load_.look();
    column.total += level * to_seconds(period);
    if (column.zone) return column.zone->microjoules(column.total);
    return static_cast<std::int64_t>((column.series.is_counter ? column.total : level) /
                                     column.series.scale);
  }

  void begin_source(const std::string& source, Nanos period = 1s) {
    groups_.push_back({source, period, origin_});
  }

  void add_device(recording::Device device) {
    device.source = groups_.back().source;
    description_.devices.push_back(std::move(device));
  }

  void add(recording::Series series, double busy_level, const Zone* zone = nullptr) {
    Group& group = groups_.back();
    series.source = group.source;
    series.period = group.period;
    group.ids.push_back(static_cast<recording::SeriesId>(description_.series.size()));
    description_.series.emplace(group.ids.back(), series);
    group.columns.push_back({std::move(series), busy_level, zone,
                             zone ? zone->joules_before_wrap() : 1e5 * busy_level});
  }

  void add_meters(Nanos rapl_period) {
    begin_source("powercap", rapl_period);
    for (const Zone& zone : zones) {
      const auto dash = zone.device.find('-');
      const auto [device, watts] =
          measure::rapl_domain(zone.device.substr(0, dash),
                               dash == std::string::npos ? "" : zone.device.substr(dash + 1), 50);
      add_device(device);
      add(measure::energy_series(device.name,
                                 {1e-6, measure::rapl_update_period, watts, zone.range_uj()}),
          zone.busy_watts, &zone);
    }
    begin_source("nvml", 100ms);
    for (int gpu = 0; gpu < gpus; ++gpu) {
      const measure::Signal milli{1e-3, 100ms, measure::most_watts::gpu};
      add_device({.name = gpu_device(gpu),
                  .kind = recording::DeviceKind::gpu,
                  .model = "NVIDIA H100 80GB HBM3",
                  .preference = 50});
      add(energy_series(gpu_device(gpu), milli), 650);
      add(power_series(gpu_device(gpu), milli), 650);
    }
    begin_source("nvml-usage");
    for (int gpu = 0; gpu < gpus; ++gpu) {
      const std::string name = gpu_device(gpu);
      add_device({.name = name, .model = "NVIDIA H100 80GB HBM3"});
      add(measure::gauge_series(name, recording::quantity::utilisation, "%"), 95);
      add(measure::gauge_series(name, recording::quantity::memory, "B"), 70e9);
      add(measure::gauge_series(name, recording::quantity::frequency, "Hz", {1e6}), 1.9e9);
      add(measure::gauge_series(name, "memory-frequency", "Hz", {1e6}), 2.6e9);
      add(measure::gauge_series(name, recording::quantity::temperature, "degC"), 70);
    }
  }

  void add_host() {
    const std::string host(recording::device_name::host);
    const auto begin = [&](const std::string& source, const std::string& device) {
      begin_source(source);
      add_device({.name = device});
    };
    begin("cpu", host);
    add(measure::tick_series(host), 0.9 * cpus);
    begin("cpu-frequency", host);
    add(measure::gauge_series(host, recording::quantity::frequency, "Hz", {1e6}), 3e9);
    begin("memory", host);
    add(measure::gauge_series(host, recording::quantity::memory, "B", {1024}), 200e9);
    begin("disk", host);
    add(measure::counter_series(host, recording::quantity::read, "B", {512}), 1e6);
    add(measure::counter_series(host, recording::quantity::written, "B", {512}), 20e6);
    for (const auto& [source, device] : {std::pair{"network", host}, {"infiniband", "mlx5_0-1"}}) {
      begin(source, device);
      add(measure::counter_series(device, recording::quantity::received, "B"), 1e9);
      add(measure::counter_series(device, recording::quantity::sent, "B"), 1e9);
    }
  }

  void add_job(int first_rank) {
    const auto add_usage = [&](const std::string& device, double part) {
      add_device({.name = device});
      add(measure::tick_series(device), part * 0.9 * cpus);
      add(measure::gauge_series(device, recording::quantity::memory, "B", {4096}), part * 180e9);
      add(measure::counter_series(device, recording::quantity::read, "B"), part * 1e6);
      add(measure::counter_series(device, recording::quantity::written, "B"), part * 20e6);
    };
    begin_source("cgroup");
    add_usage(std::string(recording::device_name::job), 1);
    begin_source("process");
    add_usage(std::string(recording::device_name::job), 1);
    for (int i = 0; i < ranks; ++i) add_usage(rank_device(first_rank + i), 1.0 / ranks);
  }

  Load load_;
  Instant origin_;
  recording::Description description_;
  std::vector<Group> groups_;
};

}  // namespace jobwatt
