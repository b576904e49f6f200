#include "run/calibrate/calibrate.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <thread>

#include <fmt/format.h>

#include "analysis/power_model/power_curve.hpp"
#include "analysis/timeline.hpp"
#include "base/error.hpp"
#include "base/progress.hpp"
#include "measure/sampler/sensor_scan.hpp"
#include "measure/sources/host_facts.hpp"
#include "run/launch/measurement.hpp"

namespace jobwatt::run {
namespace {

/// Full load is not last, so that heat does not pass for an effect of load.
constexpr std::array load_levels{0.0, 0.3, 1.0, 0.1, 0.75, 0.5};
constexpr Nanos duty_cycle = 50ms;

/// Arithmetic on more data than a core's cache holds, as most scientific programs do.
void compute(const std::stop_token& stop, double duty) {
  std::vector<double> data(std::size_t{1} << 19, 1.5);
  constexpr std::size_t chunk = 4096;
  std::size_t place = 0;
  for (Deadline cycle = after(0s); !stop.stop_requested(); cycle += duty_cycle) {
    while (!passed(cycle + from_seconds(duty * to_seconds(duty_cycle)))) {
      for (std::size_t index = place; index < place + chunk; ++index)
        data[index] = data[index] * 0.999 + 1 / (data[index] + 1);
      place = (place + chunk) % data.size();
    }
    std::this_thread::sleep_until(cycle + duty_cycle);
  }
  static std::atomic<double> result;  // so that the work is not optimised away
  result = data[place];
}

void measure_levels(Measurement& measurement, int cpus, Nanos each) {
  ProgressBar progress("Calibrating", 4 * load_levels.size());
  for (int round = 0; round < std::ssize(load_levels); ++round) {
    const double busy = load_levels.at(round) * cpus;
    std::vector<std::jthread> threads;
    while (static_cast<double>(threads.size()) < busy)
      threads.emplace_back(compute, busy / std::ceil(busy));
    std::this_thread::sleep_for(each / 4);  // until the clocks and a slow meter have followed
    progress.show(4 * round + 1);
    measurement.prepare(round);
    measurement.begin();
    measurement.wait_for(-1, after(each * 3 / 4));
    measurement.end({.time = BootClock::now(), .exit_code = 0},
                    round + 1 == std::ssize(load_levels));
    progress.show(4 * round + 4);
  }
}

std::vector<analysis::LoadPoint> points_of(const analysis::RunSummary& run, bool covers_node) {
  const recording::NodeInfo& node = run.nodes.front().header.node;
  const analysis::NodeTimeline timeline = analysis::Timelines(run, {.marks = false}).of(0);
  const analysis::Curve* busy =
      timeline.find_curve(recording::device_name::host, recording::quantity::cpu_time);
  std::vector<analysis::LoadPoint> points;
  for (const auto& entry : timeline.executions) {
    const recording::Execution& round = entry.second;
    const auto mean = [&](const analysis::Curve& curve) {
      analysis::Integral sum;
      double seconds = 0;
      for (std::size_t at = 0; at < curve.size() && round.end; ++at) {
        const analysis::Interval& interval = timeline.intervals[at];
        if (interval.begin < timeline.on_axis(round.begin) ||
            interval.begin >= timeline.on_axis(round.end->time))
          continue;
        sum += curve[at];
        seconds += interval.seconds();
      }
      if (seconds - sum.missing_s <= seconds / 2)
        throw Error(fmt::format(R"(too many readings are missing; see "jobwatt report {}")",
                                run.folders.front().native()));
      return sum.value / (seconds - sum.missing_s);
    };
    // A run adds its own GPUs to the estimate.
    const double watts =
        covers_node ? mean(timeline.total) - (timeline.gpu.empty() ? 0 : mean(timeline.gpu))
                    : mean(timeline.cpu);
    points.push_back({analysis::effective_load(mean(busy ? *busy : analysis::Curve()), node.cores,
                                               node.cpus, analysis::usual_smt_weight),
                      watts / std::max(node.sockets, 1)});
  }
  std::ranges::sort(points, {}, &analysis::LoadPoint::load);
  return points;
}

}  // namespace

Calibration calibrate(Settings settings, Nanos duration) {
  if (duration < 9s)
    throw UsageError("--duration must be at least 9s, since many meters update only once a second");
  const std::string no_meter =
      R"(no meter of the CPUs or the node can be read here; run this as an administrator, or give a plug's )"
      R"(readings with --meter-command (see "jobwatt sensors"))";
  const measure::HostFacts host = read_host_facts(measure::source_context(settings));
  if (std::ranges::none_of(measure::scan_node(settings).devices,
                           [](const analysis::DeviceSummary& each) {
                             return each.device.kind == recording::DeviceKind::cpu ||
                                    each.device.kind == recording::DeviceKind::node;
                           }) &&
      settings.meter_command.empty()) {
    throw Error(no_meter);
  }
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) < host.cpus) {
    throw Error(
        fmt::format("this may use {} of the node's {} CPUs; calibrate with all of them, as under "
                    "srun --exclusive --cpu-bind=none",
                    CPU_COUNT(&allowed), host.cpus));
  }
  settings.estimate = false;
  settings.period = settings.period.value_or(100ms);
  print_message(
      fmt::format("loading all {} CPUs in {} steps for {:g} s; keep other work off this machine",
                  host.cpus, load_levels.size(), to_seconds(duration)));
  const Environment environment = Environment::current();
  Measurement measurement(place_alone(settings, {"calibrate"}, environment), environment);
  measure_levels(measurement, host.cpus, duration / std::ssize(load_levels));

  const analysis::RunSummary run = analysis::load_runs({measurement.link().folder()});
  const bool covers_node = !run.split.cpu.available();
  if (run.nodes.empty() || (covers_node && run.energy.covers != analysis::covers_node)) {
    throw Error(run.warnings.empty()
                    ? no_meter
                    : "no meter gave usable readings: " + run.warnings.front().message);
  }
  Calibration calibration{.points = points_of(run, covers_node)};
  calibration.curve = analysis::fit_calibration(calibration.points);
  calibration.curve.model = host.cpu_model;
  calibration.curve.threads = static_cast<double>(host.cpus) / std::max(host.sockets, 1);
  calibration.curve.covers_node = covers_node;
  return calibration;
}

}  // namespace jobwatt::run
