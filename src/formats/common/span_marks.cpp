#include "formats/common/span_marks.hpp"

#include <algorithm>
#include <cmath>

namespace jobwatt::formats {
namespace {

constexpr std::size_t entries_per_frame = 50'000;
/// More than a frame can hold in one tick; the totals have them all the same.
constexpr std::size_t most_edges_per_tick = 500'000;

/// The bits of `unmarked_moments` whose moments lie before `time`.
std::uint64_t moments_before(Instant time, analysis::Span tick) {
  const auto count = std::lround(64 * to_seconds(time - tick.begin) / tick.seconds());
  return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

}  // namespace

std::uint32_t SpanMarks::path_of(std::uint32_t parent, const std::string& region) {
  const auto [entry, is_new] = numbers_.try_emplace({parent, region}, numbers_.size() + 1);
  if (is_new) paths_[entry->second] = {parent, region};
  return entry->second;
}

std::vector<SpanMarks::Thread> SpanMarks::threads_of(std::vector<NamedSpan> spans) {
  std::ranges::stable_sort(spans, [](const NamedSpan& left, const NamedSpan& right) {
    return std::tie(left.span.begin, right.span.end) < std::tie(right.span.begin, left.span.end);
  });
  std::vector<Thread> threads;
  std::vector<std::vector<Edge>> coming_ends;  // by thread, the innermost last
  const auto end_calls = [&](std::size_t thread, Instant until) {
    for (auto& ends = coming_ends[thread]; !ends.empty() && ends.back().time <= until;
         ends.pop_back()) {
      threads[thread].edges.push_back(ends.back());
    }
  };
  for (const auto& [region, span] : spans) {
    std::size_t thread = 0;
    for (; thread < threads.size(); ++thread) {
      end_calls(thread, span.begin);
      if (coming_ends[thread].empty() || coming_ends[thread].back().time >= span.end) break;
    }
    threads.resize(std::max(threads.size(), thread + 1));
    coming_ends.resize(threads.size());
    std::vector<Edge>& edges = threads[thread].edges;
    const std::uint32_t parent = edges.empty() ? 0 : edges.back().path;
    edges.push_back({span.begin, path_of(parent, region), true});
    coming_ends[thread].push_back({span.end, parent});
  }
  for (std::size_t thread = 0; thread < threads.size(); ++thread) end_calls(thread, Instant::max());
  return threads;
}

recording::ProcessMarks SpanMarks::marks_in_tick(std::vector<Thread>& threads,
                                                 analysis::Span tick) {
  recording::ProcessMarks process_marks{.unmarked_moments = ~std::uint64_t{0}};
  std::map<std::uint32_t, recording::PathUse> uses;
  for (Thread& thread : threads) {
    recording::RegionEvents timeline{static_cast<std::uint32_t>(&thread - threads.data())};
    Instant now = tick.begin;
    Nanos busy{};
    const auto pass_to = [&](Instant time) {
      if (thread.path != 0) {
        uses[thread.path].own += time - now;
        busy += time - now;
        process_marks.unmarked_moments &= ~(moments_before(time, tick) ^ moments_before(now, tick));
      }
      return time - std::exchange(now, time);
    };
    for (; thread.next < thread.edges.size() && thread.edges[thread.next].time <= tick.end;
         ++thread.next) {
      const Edge& edge = thread.edges[thread.next];
      timeline.edges.push_back({pass_to(edge.time), edge.path, edge.begins});
      thread.path = edge.path;
      if (edge.begins) ++uses[edge.path].calls;
    }
    pass_to(tick.end);
    process_marks.busiest = std::max(process_marks.busiest, busy);
    process_marks.edges += timeline.edges.size();
    if (!timeline.edges.empty()) process_marks.timelines.push_back(std::move(timeline));
  }
  for (const auto& [path, use] : uses) process_marks.uses.push_back({path, use.calls, use.own});
  return process_marks;
}

std::vector<recording::Marks> SpanMarks::marks_of(std::vector<MarkedSpans> processes,
                                                  const std::vector<Instant>& ticks) {
  recording::Marks names{.source = "markers"};
  std::map<std::uint32_t, std::vector<Thread>> threads;  // by process
  for (MarkedSpans& each : processes) {
    if (each.spans.empty()) continue;
    names.processes[processes_] = each.process;
    threads[processes_++] = threads_of(std::move(each.spans));
  }
  names.paths = paths_;
  std::vector<recording::Marks> frames;
  std::size_t entries = entries_per_frame;
  for (std::size_t i = 1; i < ticks.size() && !threads.empty(); ++i) {
    if (entries >= entries_per_frame) {
      frames.push_back(names);
      entries = 0;
    }
    recording::MarkTick& tick =
        frames.back().ticks.emplace_back(recording::MarkTick{ticks[i - 1], ticks[i]});
    for (auto& [number, its_threads] : threads) {
      recording::ProcessMarks& process_marks =
          tick.processes.emplace_back(marks_in_tick(its_threads, {tick.begin, tick.end}));
      process_marks.process = number;
      process_marks.ended = i + 1 == ticks.size();
      entries += 1 + process_marks.uses.size() + process_marks.edges;
      if (entries > most_edges_per_tick) process_marks.timelines.clear();
    }
  }
  return frames;
}

}  // namespace jobwatt::formats
