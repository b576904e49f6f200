#include "markers/shm/segment_reader.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <tuple>
#include <utility>

namespace jobwatt::markers {
namespace {

struct Damaged : std::exception {};

void require(bool holds) {
  if (!holds) throw Damaged();
}

constexpr int moments = 64;
/// No marker takes less than a nanosecond, and no run lasts ten years.
constexpr std::uint64_t impossible_count = std::uint64_t{1} << 58;

std::int64_t to_ns(std::int64_t ticks, const TickSpan& span) {
  return std::llround(static_cast<double>(ticks) * span.ns_per_tick);
}

std::int64_t ticks_between(Ticks from, Ticks to) { return static_cast<std::int64_t>(to - from); }

template <std::size_t Size>
std::optional<NewCounter> find_name(const std::array<SharedName, Size>& names, std::uint64_t id) {
  if (id >= Size) return std::nullopt;
  const std::uint16_t length = names[id].length.get();
  const std::uint16_t type = names[id].type.get();
  if (length == 0 || length > max_name_bytes || type > 3) return std::nullopt;
  return NewCounter{{names[id].text.data(), length}, type};
}

template <std::size_t Size>
NewCounter required_name(const std::array<SharedName, Size>& names, std::uint64_t id) {
  std::optional<NewCounter> name = find_name(names, id);
  require(name.has_value());
  return *std::move(name);
}

/// Takes the events after the first `seen`, and returns the time of the last.
std::optional<Ticks> read_ring(const ThreadSlot& slot, std::uint64_t& seen, const TickSpan& span,
                               ThreadReading& reading) {
  const std::uint64_t written = slot.events_written.get();
  require(written >= seen && written < impossible_count);
  if (written == seen) return std::nullopt;
  const std::uint64_t first = written - std::min<std::uint64_t>(written - seen, ring_events);
  std::vector<RingEvent> copy(written - first);
  for (std::uint64_t index = first; index < written; ++index) {
    copy[index - first] = {slot.ring[index % ring_events].get()};
  }
  // The writer has gone on meanwhile, and may be in the middle of one more.
  const std::uint64_t reached = std::min(slot.events_written.get(), impossible_count) + 1;
  const std::uint64_t intact =
      std::clamp(reached - std::min<std::uint64_t>(reached, ring_events), first, written);
  reading.lost_events = intact - seen;
  reading.events.reserve(written - intact);
  for (std::uint64_t index = intact; index < written; ++index) {
    const RingEvent event = copy[index - first];
    reading.events.push_back(
        {to_ns(ticks_between(span.from, event.at(span.to)), span), event.path(), event.begins()});
  }
  seen = written;
  return copy.back().at(span.to);
}

/// Where events were lost, moments are drawn at random with the thread's share of marked time.
std::uint64_t find_marked_moments(const ThreadReading& reading, bool in_region,
                                  const TickSpan& span, Ticks until) {
  const std::int64_t length = to_ns(ticks_between(span.from, span.to), span);
  const std::int64_t alive = to_ns(ticks_between(span.from, until), span);
  std::minstd_rand random(static_cast<std::uint32_t>(span.to + reading.thread * 0x9e3779b1ULL));
  std::uniform_int_distribution<std::int64_t> any_time(0, std::max<std::int64_t>(length - 1, 0));
  auto next = reading.events.begin();
  std::uint64_t marked = 0;
  for (int moment = 0; moment < moments; ++moment) {
    const std::int64_t at = length / moments * moment + length / moments / 2;
    if (at > alive) break;
    for (; next != reading.events.end() && next->ns <= at; ++next) in_region = next->path != 0;
    const bool unknown = reading.lost_events > 0 && next == reading.events.begin();
    if (unknown ? any_time(random) < reading.marked_ns : in_region) {
      marked |= std::uint64_t{1} << moment;
    }
  }
  return marked;
}

}  // namespace

SegmentReader::SegmentReader(const Segment& segment)
    : segment_(&segment),
      clock_(segment.clock.get() == TickSource::cycles ? TickSource::cycles
                                                       : TickSource::monotonic_ns) {}

std::optional<SegmentReading> SegmentReader::read(TickSpan span) try {
  if (is_resumed_) span.origin = 0;
  require(segment_->ready.get() == magic);
  const std::uint32_t used = segment_->threads_used.load();
  require(used >= threads_.size() && used <= max_threads);
  threads_.resize(used);

  SegmentReading reading;
  for (std::uint32_t thread = 0; thread < used; ++thread) {
    const ThreadSlot& slot = segment_->threads[thread];
    const std::uint64_t ready = slot.ready.get();
    if (ready == 0 && threads_[thread].events == 0 && threads_[thread].counters.empty()) continue;
    require(ready == magic);
    ThreadReading thread_reading{.thread = thread};
    read_thread(slot, threads_[thread], span, thread_reading);
    if (is_resumed_) leave_out_the_past(threads_[thread], thread_reading);
    const bool quiet = thread_reading.changes.empty() && thread_reading.counters.empty() &&
                       thread_reading.events.empty() && thread_reading.new_counters.empty() &&
                       thread_reading.new_paths.empty() && thread_reading.lost_events == 0;
    if (!quiet) reading.threads.push_back(std::move(thread_reading));
  }
  read_problems(reading);
  if (std::exchange(skips_next_, false)) reading.problems.clear();
  return reading;
} catch (const Damaged&) {
  return std::nullopt;
}

void SegmentReader::read_thread(const ThreadSlot& slot, ThreadState& state, const TickSpan& span,
                                ThreadReading& reading) const {
  // The ring comes first, so that every path that it names is known by the end.
  const std::optional<Ticks> last_event = read_ring(slot, state.events, span, reading);
  const Ticks exited_at = segment_->exited_at.get();
  require(exited_at == 0 || exited_at >= span.origin);
  const Ticks until =
      exited_at == 0 ? span.to : std::min(span.to, std::max(exited_at, last_event.value_or(0)));
  read_paths(slot, state, span, until, reading);
  read_counters(slot, state, span, reading);

  for (const PathEvent& event : reading.events) require(event.path < state.paths.size());
  if (!reading.changes.empty()) {
    reading.marked_moments = find_marked_moments(reading, state.in_region, span, until);
  }
  if (!reading.events.empty()) state.in_region = reading.events.back().path != 0;
}

void SegmentReader::read_paths(const ThreadSlot& slot, ThreadState& state, const TickSpan& span,
                               Ticks until, ThreadReading& reading) const {
  const std::uint32_t used = slot.paths_used.get();
  require(used >= state.paths.size() && used <= max_paths);
  for (std::size_t path = state.paths.size(); path < used; ++path) {
    const std::uint32_t parent = slot.paths[path].parent.get();
    require(parent < path);
    reading.new_paths.push_back(
        {parent, required_name(segment_->region_names, slot.paths[path].region.get()).name});
  }
  state.paths.resize(used);

  double total_ticks = 0;
  for (std::uint32_t path = 1; path < used; ++path) {
    const std::uint64_t time = slot.paths[path].time.get();
    const PathState now{static_cast<std::int64_t>(time % 2 == 1 ? time + stamp(until) : time) / 2,
                        slot.paths[path].calls.get()};
    PathState& before = state.paths[path];
    total_ticks += std::abs(static_cast<double>(now.ticks));
    if (now.ticks == before.ticks && now.calls == before.calls) continue;
    require(now.calls >= before.calls && now.calls < impossible_count);
    reading.changes.push_back({path, now.calls - before.calls, now.ticks - before.ticks});
    before = now;
  }
  // A thread cannot have spent more time than has passed. Paths are read one after another while
  // it runs on, and this thread may be held up in between, so the bound is loose.
  const double age = static_cast<double>(std::max(read_ticks(clock_), span.to) - span.origin);
  require(total_ticks <= 2 * age + 1e9 / span.ns_per_tick);
  for (PathChange& change : reading.changes) {
    change.ns = to_ns(change.ns, span);
    reading.marked_ns += change.ns;
  }
}

void SegmentReader::read_counters(const ThreadSlot& slot, ThreadState& state, const TickSpan& span,
                                  ThreadReading& reading) const {
  const std::uint32_t used = slot.counters_used.get();
  require(used >= state.counters.size() && used <= max_counters);
  const auto figures = [](const CounterState& of) { return std::tie(of.whole, of.real, of.sets); };
  for (std::uint32_t index = 0; index < used; ++index) {
    const CounterCell& cell = slot.counters[index];
    const bool fresh = index == state.counters.size();
    if (fresh) {
      reading.new_counters.push_back(required_name(segment_->counter_names, cell.counter.get()));
      state.counters.emplace_back();
    }
    CounterState now{index, cell.whole.get(), cell.real.get(), cell.sets.get()};
    if (!fresh && figures(now) == figures(state.counters[index])) continue;
    if (now.sets > 0) {
      now.sum = cell.sum.get();
      now.maximum = cell.maximum.get();
      now.last = cell.last.get();
      const Ticks set_at = std::clamp(cell.last_at.get(), span.origin, span.to);
      now.last_age_ns = to_ns(ticks_between(set_at, span.to), span);
    }
    // Finite values can add up to infinity, but never to NaN.
    require(now.sets < impossible_count && !std::isnan(now.real) && !std::isnan(now.sum) &&
            std::isfinite(now.maximum) && std::isfinite(now.last));
    reading.counters.push_back(state.counters[index] = now);
  }
}

void SegmentReader::leave_out_the_past(ThreadState& state, ThreadReading& reading) const {
  if (skips_next_) {
    state.skipped = state.counters;
    reading = {reading.thread, std::move(reading.new_paths), std::move(reading.new_counters)};
  }
  for (CounterState& counter : reading.counters) {
    if (counter.cell >= state.skipped.size()) continue;
    const CounterState& past = state.skipped[counter.cell];
    require(counter.sets >= past.sets &&
            !__builtin_sub_overflow(counter.whole, past.whole, &counter.whole));
    counter.real -= past.real;
    counter.sets -= past.sets;
    counter.sum -= past.sum;
    require(!std::isnan(counter.real) && !std::isnan(counter.sum));
  }
}

void SegmentReader::read_problems(SegmentReading& reading) {
  for (std::size_t kind = 0; kind < problem_kinds; ++kind) {
    const ProblemCell& cell = segment_->problems[kind];
    const std::uint64_t count = cell.count.load();
    if (count == problems_[kind]) continue;
    require(count > problems_[kind] && count < impossible_count);
    const auto problem = static_cast<Problem>(kind);
    const std::optional<NewCounter> name = problem == Problem::not_finite
                                               ? find_name(segment_->counter_names, cell.name.get())
                                               : find_name(segment_->region_names, cell.name.get());
    reading.problems.push_back({problem, count - problems_[kind], name ? name->name : ""});
    problems_[kind] = count;
  }
}

}  // namespace jobwatt::markers
