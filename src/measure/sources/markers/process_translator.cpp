#include "measure/sources/markers/process_translator.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "markers/shm/segment_reader.hpp"
#include "markers/shm/worker_table.hpp"
#include "recording/marks.hpp"

namespace jobwatt::measure {
namespace {

recording::MarkProblem describe_problem(const markers::ProblemReading& reading) {
  using enum markers::Problem;
  const auto problem = [&](const char* code, std::string message) {
    return recording::MarkProblem{code, std::move(message), reading.count};
  };
  switch (reading.problem) {
    case mismatched_end:
      return problem(
          "marker-mismatched-end"_warning,
          fmt::format(R"(a region, such as "{}", was ended while it was not its thread's )"
                      "innermost; any that were open inside it ended with it",
                      reading.name));
    case left_open:
      return problem(
          "marker-left-open"_warning,
          fmt::format(R"(a region, such as "{}", was never ended; it counts up to the end of )"
                      "its thread or, if a script began it, of the run",
                      reading.name));
    case empty_name:
      return problem("marker-empty-name"_warning,
                     "a region or counter has no name, and is left out");
    case long_name:
      return problem("marker-limit-name"_warning,
                     fmt::format("a name was cut to {} bytes", markers::max_name_bytes));
    case not_finite:
      return problem("counter-not-finite"_warning,
                     fmt::format(R"(a counter, such as "{}", was given NaN or infinity, which is )"
                                 "left out",
                                 reading.name));
    case too_many_regions:
      return problem("marker-limit-regions"_warning,
                     fmt::format("a process named over {} regions; the rest are left out",
                                 markers::max_regions));
    case too_many_counters:
      return problem("marker-limit-counters"_warning,
                     fmt::format("a process named over {} counters; the rest are left out",
                                 markers::max_counters));
    case too_many_threads:
      return problem("marker-limit-threads"_warning,
                     fmt::format("a process had over {} marking threads at once, or no memory for "
                                 "one more; the rest are left out",
                                 markers::max_threads));
    case too_many_nestings:
      return problem(
          "marker-limit-nestings"_warning,
          fmt::format("a thread nested its regions in over {} ways; in the rest a region "
                      "does not add to the inclusive figures of those around it",
                      markers::max_nestings));
    case worker_refused:
      return problem(
          "worker-refused"_warning,
          fmt::format(
              "a worker's number was taken already or above {}; it cannot be parked or woken",
              markers::max_workers - 1));
    case too_deep:
      break;
  }
  return problem(
      "marker-limit-depth"_warning,
      fmt::format(R"(a region, such as "{}", began inside {} others, and counts as part )"
                  "of the innermost",
                  reading.name, markers::max_depth));
}

}  // namespace

recording::ProcessMarks ProcessTranslator::translate(const markers::SegmentReading& reading,
                                                     Instant tick_end, NodeNames& names,
                                                     recording::Marks& marks) {
  for (const markers::ProblemReading& problem : reading.problems) {
    marks.note(describe_problem(problem));
  }
  recording::ProcessMarks result{.unmarked_moments = ~std::uint64_t{0}};
  std::map<std::uint32_t, recording::PathUse> uses;
  for (const markers::ThreadReading& thread_reading : reading.threads) {
    Thread& thread = threads_[thread_reading.thread];
    for (const markers::NewPath& path : thread_reading.new_paths) {
      thread.paths.push_back(
          names.path(path.parent == 0 ? root_ : thread.paths[path.parent], path.region, marks));
    }
    for (const markers::NewCounter& counter : thread_reading.new_counters) {
      thread.counters.push_back(
          names.counter({counter.name, static_cast<recording::CounterType>(counter.type)}, marks));
    }
    for (const markers::PathChange& change : thread_reading.changes) {
      recording::PathUse& use = uses[thread.paths[change.path]];
      use.calls += change.calls;
      use.own += Nanos(change.ns);
    }
    for (const markers::CounterState& state : thread_reading.counters) {
      const std::uint32_t counter = thread.counters[state.cell];
      if (counter == 0) continue;
      const Instant set_at = state.sets > 0 ? tick_end - Nanos(state.last_age_ns) : Instant();
      held_[{thread_reading.thread, counter}] = {
          thread_reading.thread, counter,    state.whole, state.real, state.sets, state.sum,
          state.maximum,         state.last, set_at};
    }
    result.busiest = std::max(result.busiest, Nanos(thread_reading.marked_ns));
    result.unmarked_moments &= ~thread_reading.marked_moments;
    result.edges += thread_reading.lost_events + thread_reading.events.size();
    thread.thinned += thread_reading.lost_events;
    if (!thread_reading.events.empty())
      result.timelines.push_back(timeline_of(thread_reading, thread));
  }
  for (const auto& [path, use] : uses) {
    if (path != 0) result.uses.push_back({path, use.calls, use.own});
  }
  return result;
}

recording::RegionEvents ProcessTranslator::timeline_of(const markers::ThreadReading& reading,
                                                       Thread& thread) {
  recording::RegionEvents timeline{reading.thread, std::exchange(thread.thinned, 0)};
  timeline.edges.reserve(reading.events.size());
  std::int64_t previous = 0;
  for (const markers::PathEvent& event : reading.events) {
    timeline.edges.push_back({Nanos(event.ns - previous), thread.paths[event.path], event.begins});
    previous = event.ns;
  }
  return timeline;
}

std::vector<recording::CounterValue> ProcessTranslator::release_counters() {
  std::vector<recording::CounterValue> values;
  values.reserve(held_.size());
  for (const auto& [key, value] : held_) values.push_back(value);
  held_.clear();
  return values;
}

void ProcessTranslator::thin(recording::RegionEvents& timeline) {
  threads_[timeline.thread].thinned += timeline.thinned + timeline.edges.size();
  timeline.edges.clear();
}

}  // namespace jobwatt::measure
