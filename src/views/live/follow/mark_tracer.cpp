#include "views/live/follow/mark_tracer.hpp"

#include <algorithm>
#include <cmath>

namespace jobwatt::views::live {
namespace {

// A sampler that has very many counters writes them as seldom as every 2 s.
constexpr Nanos longest_wait_for_change = 2500ms;

}  // namespace

MarkTracer::Progress* MarkTracer::progress_of(const KeyInfo& key, LineOwner owner,
                                              analysis::Span tick) {
  if (is_full() && !progress_.contains({&key, owner})) return nullptr;
  Progress& progress = progress_[{&key, owner}];
  if (!progress.line) {
    progress = {&lines_.make(key, owner, true), tick.begin, tick.begin};
    progress.line->timeout = 2 * longest_wait_for_change;
  }
  return &progress;
}

/// Work is done before it is counted, so a gain is spread over the time since the one before.
void MarkTracer::count(Progress& progress, analysis::Span tick, double gain) {
  const analysis::Span span{std::min(progress.covered, tick.begin), tick.end};
  const double covered_s = to_seconds(std::min(progress.covered, tick.end) - span.begin);
  lines_.add(*progress.line, span, {gain, covered_s});
  progress.covered = std::max(progress.covered, tick.end);
  if (tick.end <= progress.changed) return;
  progress.between_changes = tick.end - progress.changed;
  progress.changed = tick.end;
}

void MarkTracer::cover(Progress& progress, Instant until) {
  if (until <= progress.covered) return;
  const analysis::Span span{std::exchange(progress.covered, until), until};
  const double level = std::isnan(progress.line->last_set) ? 0 : progress.line->last_set;
  lines_.add(*progress.line, span, {level * span.seconds()});
}

void MarkTracer::enter(const recording::Marks& marks, analysis::Span tick,
                       const recording::ProcessMarks& changes) {
  const recording::MarkedProcess& process = marks.processes.at(changes.process);
  const ExecutionFacts& execution = executions_[process.execution];
  if (execution.warmup || tick.end < tick.begin) return;
  const int rank = process.rank.value_or(execution.rank.value_or(0));

  for (const recording::PathUse& use : changes.uses) {
    const auto path = marks.paths.find(use.path);
    if (path == marks.paths.end()) continue;
    Progress* progress = progress_of(keys_.of_region(path->second.region), {rank}, tick);
    if (progress) count(*progress, tick, to_seconds(use.own));
  }

  Totals& totals = totals_[{marks.source, changes.process}];
  for (const recording::CounterValue& value : changes.counters) {
    const KeyInfo& key = keys_.of_counter(marks.counters.at(value.counter).name, value.sets > 0);
    Progress* progress = progress_of(key, {rank, static_cast<int>(value.thread)}, tick);
    const double total = static_cast<double>(value.whole) + value.real;
    if (!progress || !std::isfinite(key.counts_up ? total : value.last)) continue;
    if (key.counts_up) {
      count(*progress, tick, total - std::exchange(totals[{value.thread, value.counter}], total));
    } else if (value.sets > 0) {
      cover(*progress, tick.begin);
      progress->line->last_set = value.last;
      cover(*progress, tick.end);
    }
  }
  if (changes.ended) totals_.erase({marks.source, changes.process});
}

void MarkTracer::catch_up(bool at_end) {
  for (const recording::Marks& marks : std::exchange(waiting_, {})) {
    for (const recording::MarkTick& tick : marks.ticks) {
      for (const recording::ProcessMarks& changes : tick.processes)
        enter(marks, {tick.begin, tick.end}, changes);
    }
  }
  if (!lines_.extent()) return;
  const Instant latest = lines_.instant(lines_.extent()->second);
  for (auto& [id, progress] : progress_) {
    const Nanos wait = std::min(2 * progress.between_changes + 100ms, longest_wait_for_change);
    if (at_end || !id.first->counts_up || latest - progress.changed > wait) cover(progress, latest);
  }
}

}  // namespace jobwatt::views::live
