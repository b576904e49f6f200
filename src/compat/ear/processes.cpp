#include "compat/ear/processes.hpp"

#include <algorithm>

namespace jobwatt::ear {
namespace {

/// Workers rather than their agent, ranks rather than their launcher.
int depth_of(const Stay& stay) {
  if (stay.role == Role::found) return 4;
  if (stay.rank) return 3;
  if (stay.role == Role::nested) return 2;
  return stay.role == Role::command ? 1 : 0;
}

std::vector<Interval> unbroken_stretches(const std::vector<Interval>& intervals) {
  std::vector<Interval> stretches;
  for (const Interval& interval : intervals) {
    if (stretches.empty() || stretches.back().end < interval.begin) stretches.push_back(interval);
    stretches.back().end = interval.end;
  }
  return stretches;
}

std::vector<Process> stays_in(const Interval& stretch, const NodeTimeline& timeline) {
  std::vector<Process> stays;
  for (const auto& [key, stay] : timeline.stays) {
    const Interval time{
        std::max(stretch.begin, timeline.on_axis(stay.begin)),
        stay.end ? std::min(stretch.end, timeline.on_axis(stay.end->time)) : stretch.end};
    if (!stay.warmup && time.begin < time.end) stays.push_back({&stay, time, stretch});
  }
  std::ranges::stable_sort(stays, {}, [](const Process& each) { return each.time.begin; });
  return stays;
}

/// The innermost of the stays that were there for most of it.
const Stay* stay_during(const Interval& gap, const std::vector<Process>& stays) {
  return std::ranges::max_element(
             stays, {},
             [&](const Process& each) {
               const Nanos common =
                   std::min(each.time.end, gap.end) - std::max(each.time.begin, gap.begin);
               return std::pair(common > (gap.end - gap.begin) / 2, depth_of(*each.stay));
             })
      ->stay;
}

void add_stretch(const Interval& stretch, const std::vector<Process>& stays,
                 std::vector<Process>& processes) {
  int innermost = 0;
  for (const Process& each : stays) innermost = std::max(innermost, depth_of(*each.stay));
  // EAR's times are whole seconds, so a shorter gap goes to the process beside it.
  Nanos reached = stretch.begin;
  std::size_t last_to_end = 0;
  const auto fill_gap = [&](Nanos end) {
    if (end - reached < 1s) return false;
    processes.push_back({stay_during({reached, end}, stays), {reached, end}, stretch});
    return true;
  };
  for (Process process : stays) {
    if (depth_of(*process.stay) != innermost) continue;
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
    const std::vector<Process> stays = stays_in(stretch, timeline);
    if (!stays.empty()) add_stretch(stretch, stays, processes);
  }
  return processes;
}

}  // namespace jobwatt::ear
