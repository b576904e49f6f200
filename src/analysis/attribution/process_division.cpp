#include "analysis/attribution/process_division.hpp"

#include <algorithm>
#include <numeric>

namespace jobwatt::analysis {
namespace {

/// In busy CPUs. With it idle processes share alike, and none gets exactly nothing.
constexpr double least_weight = 1e-3;

/// Workers rather than their agent, ranks rather than their launcher.
int depth_of(const recording::Execution& execution) {
  if (execution.role == recording::Role::discovered) return 4;
  if (execution.rank) return 3;
  if (execution.role == recording::Role::nested) return 2;
  return execution.role == recording::Role::command ? 1 : 0;
}

std::vector<Interval> unbroken_stretches(const std::vector<Interval>& intervals) {
  std::vector<Interval> stretches;
  for (const Interval& interval : intervals) {
    if (stretches.empty() || stretches.back().end < interval.begin) stretches.push_back(interval);
    stretches.back().end = interval.end;
  }
  return stretches;
}

std::vector<Process> executions_in(const Interval& stretch, const NodeTimeline& timeline) {
  std::vector<Process> executions;
  for (const auto& [key, execution] : timeline.executions) {
    const Interval time{
        std::max(stretch.begin, timeline.on_axis(execution.begin)),
        execution.end ? std::min(stretch.end, timeline.on_axis(execution.end->time)) : stretch.end};
    if (!execution.warmup && time.begin < time.end)
      executions.push_back({&execution, time, stretch});
  }
  std::ranges::stable_sort(executions, {}, [](const Process& each) { return each.time.begin; });
  return executions;
}

/// The innermost of the executions that were there for most of it.
const recording::Execution* execution_during(const Interval& gap,
                                             const std::vector<Process>& executions) {
  return std::ranges::max_element(
             executions, {},
             [&](const Process& each) {
               const Nanos common =
                   std::min(each.time.end, gap.end) - std::max(each.time.begin, gap.begin);
               return std::pair(common > (gap.end - gap.begin) / 2, depth_of(*each.execution));
             })
      ->execution;
}

void add_stretch(const Interval& stretch, const std::vector<Process>& executions,
                 std::vector<Process>& processes) {
  int innermost = 0;
  for (const Process& each : executions) innermost = std::max(innermost, depth_of(*each.execution));
  // A gap of under a second is only a launcher's delay, and goes to the process beside it.
  Nanos reached = stretch.begin;
  std::size_t last_to_end = 0;
  const auto fill_gap = [&](Nanos end) {
    if (end - reached < 1s) return false;
    processes.push_back({execution_during({reached, end}, executions), {reached, end}, stretch});
    return true;
  };
  for (Process process : executions) {
    if (depth_of(*process.execution) != innermost) continue;
    if (!fill_gap(process.time.begin)) process.time.begin = std::min(process.time.begin, reached);
    if (process.time.end > reached) last_to_end = processes.size();
    reached = std::max(reached, process.time.end);
    processes.push_back(process);
  }
  if (!fill_gap(stretch.end)) processes[last_to_end].time.end = stretch.end;
}

}  // namespace

std::vector<Process> processes_of(const NodeTimeline& timeline) {
  std::vector<Process> processes;
  for (const Interval& stretch : unbroken_stretches(timeline.intervals)) {
    const std::vector<Process> executions = executions_in(stretch, timeline);
    if (!executions.empty()) add_stretch(stretch, executions, processes);
  }
  return processes;
}

ProcessDivision::ProcessDivision(const NodeSummary& node, const NodeTimeline& timeline,
                                 const std::vector<Process>& processes,
                                 std::map<std::string_view, const Curve*> stated)
    : timeline_(timeline), is_stated_(!stated.empty()) {
  const auto is_own_gpu = [](const DeviceSummary& each) {
    return each.claimed && each.energy.available();
  };
  const bool has_own_gpus = std::ranges::any_of(node.devices, is_own_gpu);
  for (std::size_t index = 0; index < node.devices.size(); ++index) {
    const DeviceSummary& each = node.devices[index];
    if (has_own_gpus ? !is_own_gpu(each) : each.device.kind != recording::DeviceKind::gpu_slot)
      continue;
    Gpu& gpu = gpus_.emplace_back(Gpu{index});
    for (const Process& process : processes) {
      const auto use = timeline.gpu_uses.find(process.execution->key);
      gpu.users.push_back(use != timeline.gpu_uses.end() &&
                          use->second.devices.contains(each.device.name));
    }
  }
  for (const Process& process : processes) {
    const std::string& device = process.execution->device;
    weights_.push_back(is_stated_ ? stated[device]
                                  : timeline.find_curve(device, recording::quantity::cpu_time));
  }
}

ProcessDivision::Shares ProcessDivision::divide(std::size_t interval, double seconds,
                                                std::span<const std::size_t> present) const {
  Shares shares;
  for (const std::size_t process : present) {
    const auto rate = timeline_.rate_in(weights_[process], interval);
    shares.parts.push_back(std::max(rate.value_or(0), least_weight));
  }
  const auto joules_of = [&](const Gpu& gpu) {
    return timeline_.amount_in(timeline_.devices[gpu.device], interval, seconds);
  };
  const double total = timeline_.amount_in(timeline_.total, interval, seconds);
  double of_gpus = 0;
  for (const Gpu& gpu : gpus_) of_gpus += joules_of(gpu);
  // A slow meter around the GPUs may lag behind their own.
  const double given = is_stated_ ? 0 : std::min(of_gpus, total);
  const double weight = std::reduce(shares.parts.begin(), shares.parts.end());
  for (double& part : shares.parts) shares.joules.push_back((total - given) * (part /= weight));

  for (const Gpu& gpu : gpus_) {
    const bool has_users = std::ranges::any_of(present, [&](auto each) { return gpu.users[each]; });
    std::vector<std::size_t> users;
    for (std::size_t place = 0; place < present.size(); ++place) {
      if (!has_users || gpu.users[present[place]]) users.push_back(place);
    }
    shares.first_users.push_back(users.front());
    if (given <= 0) continue;
    for (const std::size_t user : users) {
      shares.joules[user] += given * joules_of(gpu) / of_gpus / static_cast<double>(users.size());
    }
  }
  return shares;
}

}  // namespace jobwatt::analysis
