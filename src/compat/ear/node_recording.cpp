#include "compat/ear/node_recording.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "analysis/estimate.hpp"
#include "compat/ear/basis_tag.hpp"
#include "compat/ear/quantities.hpp"

namespace jobwatt::ear {
namespace {

constexpr std::string_view job_execution = "job";

/// A gauge is straight between its readings, so each level takes one at either end.
std::vector<Reading> gauge_readings(const Stretches& levels) {
  std::vector<Reading> readings;
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const auto& [span, value] = levels[i];
    const bool is_followed = i + 1 < levels.size() && levels[i + 1].span.begin <= span.end + 1ns;
    const Instant last = is_followed ? levels[i + 1].span.begin - 1ns : span.end;
    for (Instant time = span.begin; time < last; time += 1h) readings.push_back({time, value});
    readings.push_back({last, value});
    if (!is_followed) readings.push_back({last + 1ns, std::nullopt});
  }
  if (!readings.empty()) readings.pop_back();
  return readings;
}

std::vector<Reading> counter_readings(const Stretches& rates) {
  std::vector<Reading> readings;
  double total = 0;
  for (const auto& [span, rate] : rates) {
    if (readings.empty() || readings.back().time < span.begin)
      readings.push_back({span.begin, total});
    total += rate * span.seconds();
    readings.push_back({span.end, total});
  }
  return readings;
}

Device device_called(std::string_view name, DeviceKind kind = DeviceKind::other) {
  return {.source = std::string(ear_quantity::source), .name = std::string(name), .kind = kind};
}

class NodeRecorder {
 public:
  NodeRecorder(const Header& header, const NodeWork& work) : builder_(header), work_(work) {}

  RecordingBuilder record(Span span) && {
    builder_.add_event(Execution{.key = std::string(job_execution),
                                 .role = Role::node_only,
                                 .begin = span.begin,
                                 .end = ExecutionEnd{.time = span.end}});
    add_meters();
    add_applications(span);
    for (const auto& counterpart : node_counterparts) {
      add_figure(device_called(counterpart.device), counterpart,
                 FigureSelector::node(counterpart.column));
    }
    for (const Notice& notice : work_.notices()) builder_.add_event(notice);
    return std::move(builder_);
  }

 private:
  void add_power(const Device& device, const Stretches& watts) {
    if (watts.empty()) return;
    builder_.add_series(device,
                        {.quantity = std::string(quantity::power), .unit = "W", .scale = 1e-6},
                        gauge_readings(watts));
  }

  template <class Which>
  void add_figure(const Device& device, const Counterpart<Which>& figure,
                  const FigureSelector& metric) {
    const Stretches levels =
        scaled(figure.is_shared ? work_.sum(metric) : work_.mean(metric), figure.factor);
    if (levels.empty()) return;
    builder_.add_series(device,
                        {.quantity = std::string(figure.quantity),
                         .unit = std::string(figure.unit),
                         .scale = metric.is_count ? 1 : figure.factor * 1e-6,
                         .is_counter = metric.is_count},
                        metric.is_count ? counter_readings(levels) : gauge_readings(levels));
  }

  /// Returns their power.
  Stretches add_gpus() {
    std::vector<Stretches> watts;
    GpuUse use{.execution = std::string(job_execution)};
    for (const int number : work_.gpus()) {
      const Device gpu = device_called(fmt::format("gpu{}", number), DeviceKind::gpu);
      add_power(gpu, watts.emplace_back(work_.gpu_watts(number)));
      use.devices[gpu.name] = 1;
      for (const auto& counterpart : gpu_counterparts) {
        add_figure(gpu, counterpart, FigureSelector::gpu(number, counterpart.column));
      }
    }
    if (!use.devices.empty()) builder_.add_event(use);
    return combined(watts, Combining::sum);
  }

  void add_meters() {
    const Basis basis = basis_of_tag(work_.label() ? work_.label()->tag : "");
    const bool is_whole = basis.covers == covers_node;
    if (is_whole) add_power(device_called("node", DeviceKind::node), work_.node_watts());

    const Stretches gpus = add_gpus();
    const Stretches dram = work_.sum(FigureSelector::node(Column::dram_watts));
    add_power(device_called("dram", DeviceKind::dram), dram);
    Device cpu = device_called("package", DeviceKind::cpu);
    if (is_whole) {
      add_power(cpu, work_.sum(FigureSelector::node(Column::package_watts)));
    } else if ((basis.covers & covers_cpu) != 0) {
      if (basis.estimated) cpu = {std::string(estimate_source), "cpu", DeviceKind::cpu};
      cpu.includes_dram = dram.empty() && (basis.covers & covers_dram) != 0;
      add_power(cpu, difference(difference(work_.node_watts(), gpus), dram));
    }
  }

  /// Each is an execution, and where there are several, a part of the node's meter.
  void add_applications(Span job) {
    const std::vector<Application>& apps = work_.applications();
    const bool is_measured = !basis_of_tag(work_.label() ? work_.label()->tag : "").estimated;
    std::map<std::string, int> uses;
    for (const Application& app : apps) {
      const Span span = work_.reach_of(app);
      if (span.begin >= span.end) continue;
      std::string name = app.name();
      if (const int use = ++uses[name]; use > 1) name += fmt::format(".{}", use);
      builder_.add_event(
          Execution{.key = name,
                    .role = Role::nested,
                    .pid = static_cast<int>(app.id.app),
                    .launch = fmt::format("{}.{}", builder_.header().run.id, app.id.step),
                    .device = name,
                    .begin = span.begin,
                    .end = ExecutionEnd{.time = span.end}});
      if (apps.size() == 1 || !is_measured) continue;
      Device part = device_called(name, DeviceKind::part);
      part.within = "node";
      Stretches watts = clipped(app.levels(FigureSelector::node(Column::node_watts)), span);
      if (watts.empty()) continue;
      // While it does not run, its share is not missing but none.
      if (job.begin < span.begin) watts.insert(watts.begin(), Stretch{{job.begin, span.begin}});
      if (span.end < job.end) watts.push_back({{span.end, job.end}});
      add_power(part, watts);
    }
  }

  RecordingBuilder builder_;
  const NodeWork& work_;
};

}  // namespace

RecordingBuilder record_node(const Header& header, const NodeWork& work, Span span) {
  return NodeRecorder(header, work).record(span);
}

}  // namespace jobwatt::ear
