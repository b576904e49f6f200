#include "measure/sources/markers/process_translator.hpp"

#include <algorithm>
#include <utility>

#include "measure/sources/markers/problems.hpp"

namespace jobwatt::measure {

recording::ProcessMarks ProcessTranslator::translate(const markers::SegmentReading& reading,
                                                     Instant tick_end, NodeNames& names,
                                                     recording::Marks& marks) {
  for (const markers::ProblemReading& problem : reading.problems) {
    marks.note(describe_problem(problem));
  }
  recording::ProcessMarks result{.unmarked_moments = ~std::uint64_t{0}};
  std::map<std::uint32_t, recording::PathUse> uses;
  for (const markers::ThreadReading& news : reading.threads) {
    Thread& thread = threads_[news.thread];
    for (const markers::NewPath& path : news.new_paths) {
      thread.paths.push_back(
          names.path(path.parent == 0 ? root_ : thread.paths[path.parent], path.region, marks));
    }
    for (const markers::NewCounter& counter : news.new_counters) {
      thread.counters.push_back(
          names.counter({counter.name, static_cast<recording::CounterType>(counter.type)}, marks));
    }
    for (const markers::PathChange& change : news.changes) {
      recording::PathUse& use = uses[thread.paths[change.path]];
      use.calls += change.calls;
      use.own += Nanos(change.ns);
    }
    for (const markers::CounterState& state : news.counters) {
      const std::uint32_t counter = thread.counters[state.cell];
      if (counter == 0) continue;
      const Instant set_at = state.sets > 0 ? tick_end - Nanos(state.last_age_ns) : Instant();
      held_[{news.thread, counter}] = {news.thread,   counter,    state.whole,
                                       state.real,    state.sets, state.sum,
                                       state.maximum, state.last, set_at};
    }
    result.busiest = std::max(result.busiest, Nanos(news.marked_ns));
    result.unmarked_moments &= ~news.marked_moments;
    result.edges += news.lost_events + news.events.size();
    thread.thinned += news.lost_events;
    if (!news.events.empty()) result.timelines.push_back(timeline_of(news, thread));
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
