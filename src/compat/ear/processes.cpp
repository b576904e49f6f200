#include "compat/ear/processes.hpp"

#include <algorithm>

namespace jobwatt::compat::ear {
namespace {

/// Workers rather than their agent, ranks rather than their launcher.
int depth_of(const recording::Execution& execution) {
  if (execution.role == recording::Role::discovered) return 4;
  if (execution.rank) return 3;
  if (execution.role == recording::Role::nested) return 2;
  return execution.role == recording::Role::command ? 1 : 0;
}

std::vector<analysis::Interval> unbroken_stretches(
    const std::vector<analysis::Interval>& intervals) {
  std::vector<analysis::Interval> stretches;
  for (const analysis::Interval& interval : intervals) {
    if (stretches.empty() || stretches.back().end < interval.begin) stretches.push_back(interval);
    stretches.back().end = interval.end;
  }
  return stretches;
}

std::vector<Process> executions_in(const analysis::Interval& stretch,
                                   const analysis::NodeTimeline& timeline) {
  std::vector<Process> executions;
  for (const auto& [key, execution] : timeline.executions) {
    const analysis::Interval time{
        std::max(stretch.begin, timeline.on_axis(execution.begin)),
        execution.end ? std::min(stretch.end, timeline.on_axis(execution.end->time)) : stretch.end};
    if (!execution.warmup && time.begin < time.end)
      executions.push_back({&execution, time, stretch});
  }
  std::ranges::stable_sort(executions, {}, [](const Process& each) { return each.time.begin; });
  return executions;
}

/// The innermost of the executions that were there for most of it.
const recording::Execution* execution_during(const analysis::Interval& gap,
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

void add_stretch(const analysis::Interval& stretch, const std::vector<Process>& executions,
                 std::vector<Process>& processes) {
  int innermost = 0;
  for (const Process& each : executions) innermost = std::max(innermost, depth_of(*each.execution));
  // EAR's times are whole seconds, so a shorter gap goes to the process beside it.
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

std::vector<Process> processes_of(const analysis::NodeTimeline& timeline) {
  std::vector<Process> processes;
  for (const analysis::Interval& stretch : unbroken_stretches(timeline.intervals)) {
    const std::vector<Process> executions = executions_in(stretch, timeline);
    if (!executions.empty()) add_stretch(stretch, executions, processes);
  }
  return processes;
}

}  // namespace jobwatt::compat::ear
