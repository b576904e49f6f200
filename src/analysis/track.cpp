#include "analysis/track.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace jobwatt::analysis {
namespace {

/// The longest interval that is safe whatever the readings say.
Nanos longest_bridge(const recording::Series& series) {
  if (!series.is_counter) return 2 * std::min<Nanos>(series.period, 24h) + 2s;
  if (series.range <= 0 || series.limit <= 0) return Nanos::max();
  return from_seconds(
      std::clamp(static_cast<double>(series.range) * series.scale / series.limit, 0.0, 1e9));
}

/// How long a counter may take to reverse a jump or a fall, and to make the first of its slow
/// steps.
constexpr Nanos longest_doubt = 30s;

/// Whether two steps in opposite directions can be one glitch, each with some real energy on top.
bool is_same_glitch(double gain, double fall) { return gain >= fall && gain <= 3 * fall; }

Nanos update_period(const recording::Series& series) {
  return std::clamp<Nanos>(series.update_period, 0s, 24h);
}

}  // namespace

/// One column of a block.
struct Track::Readings {
  std::span<const Instant> times;
  const std::int64_t* values;
  std::size_t stride;

  std::int64_t operator[](std::size_t tick) const { return values[tick * stride]; }
  Readings first(std::size_t ticks) const { return {times.first(ticks), values, stride}; }
};

Track::Track(recording::Series series)
    : series_(std::move(series)),
      is_energy_(series_.quantity == recording::quantity::energy),
      stuck_after_(std::max<Nanos>(
          {10 * update_period(series_), 1s, std::clamp<Nanos>(series_.period, 0s, 24h) * 3 / 2})),
      slow_after_(std::max<Nanos>(2 * update_period(series_), 250ms)),
      // A counter moves in steps, so a short interval can hold more than its length allows.
      slack_(std::max<Nanos>(2 * update_period(series_), 100ms)),
      longest_bridge_(longest_bridge(series_)) {
  // With a limit, a negative reading is impossible too.
  if (gives_energy(series_) && !series_.is_counter && series_.limit <= 0) series_.limit = 1e12;
}

Nanos Track::delay() const { return 2 * std::min<Nanos>(series_.period, 24h) + stuck_after_; }

Instant Track::doubtful_from() const {
  if (!is_energy_ || points_.empty()) return Instant::max();
  if (motion_ != CounterMotion::steady) {
    const Nanos longest_wait = std::clamp<Nanos>(3 * longest_step_, longest_doubt, 1h);
    if (last_read_ - points_.back().time > longest_wait) return Instant::max();
    return points_[points_.size() - std::min<std::size_t>(points_.size(), 2)].time;
  }
  // A jump may take two steps.
  for (std::size_t i = std::max<std::size_t>(first_point_after(last_read_ - longest_doubt), 2);
       i + 2 < points_.size(); ++i) {
    if (gain_at(i) > 2 * (gain_at(i - 1) + gain_at(i + 2))) return points_[i - 1].time;
  }
  return Instant::max();
}

/// Of the step that ends at this point.
inline double Track::gain_at(std::size_t point) const {
  return points_[point].sum.value - points_[point - 1].sum.value;
}

double Track::seconds_at(std::size_t point) const {
  return to_seconds(points_[point].time - points_[point - 1].time);
}

double Track::known_s() const {
  return to_seconds(points_.back().time - first_read_) - points_.back().sum.missing_s;
}

// Flattened, since this is where an analysis spends most of its time.
[[gnu::flatten]] void Track::add(const recording::Block& block, std::size_t column,
                                 std::span<const std::size_t> restarts) {
  const Readings readings{block.times, block.values.data() + column, block.series.size()};
  const std::size_t ticks = block.times.size();
  if (!series_.is_counter) {
    for (std::size_t tick = 0; tick < ticks; ++tick) {
      if (readings.times[tick] > last_read_) add_level(readings.times[tick], readings[tick]);
    }
    return;
  }
  std::size_t tick = restarts.empty() ? add_plain_counts(readings, 0) : 0;
  if (tick < ticks) add_counts(readings, tick, restarts);
}

/// Takes readings from `tick` on for as long as nothing about them is in doubt, and returns the
/// first that it has not taken.
inline std::size_t Track::add_plain_counts(const Readings& readings, std::size_t tick) {
  if (last_raw_ < 0) return tick;
  // The state is in locals, which writing a point cannot change.
  Instant last_read = last_read_;
  Instant last_step = points_.back().time;
  std::int64_t last_raw = last_raw_;
  auto [total, missing_s] = points_.back().sum;
  const bool is_unsettled = is_energy_ && (motion_ != CounterMotion::steady || last_fall_.gain > 0);
  for (; tick < readings.times.size(); ++tick) {
    const Instant time = readings.times[tick];
    const std::int64_t raw = readings[tick];
    if (time <= last_read || raw < last_raw) break;
    // An energy counter that stands still has not been refreshed yet: its next step is spread over
    // all the time since its last.
    if (raw > last_raw || !is_energy_) {
      const double gain = static_cast<double>(raw - last_raw) * series_.scale;
      const Nanos interval = time - last_step;
      const bool was_still = last_read - last_step >= slow_after_;
      if (is_unsettled || was_still) break;
      if (interval >= longest_bridge_ || !is_possible(gain, interval)) break;
      total += gain;
      points_.emplace_back(Instant(time), Integral{total, missing_s}, 0.0);
      last_step = time;
      last_raw = raw;
    }
    last_read = time;
  }
  last_read_ = last_read;
  last_raw_ = last_raw;
  return tick;
}

[[gnu::noinline]] void Track::add_counts(const Readings& readings, std::size_t tick,
                                         std::span<const std::size_t> restarts) {
  bool restarted = false;
  for (; tick < readings.times.size(); ++tick) {
    if (!restarts.empty() && restarts.front() == tick) {
      restarted = true;
      restarts = restarts.subspan(1);
    }
    const Instant time = readings.times[tick];
    const std::int64_t raw = readings[tick];
    // Two processes may read one GPU; each instant is taken from whichever came first.
    if (time <= last_read_ || raw == recording::no_reading) continue;
    if (!restarted && add_plain_counts(readings.first(tick + 1), tick) > tick) continue;
    add_doubtful_count(time, raw, std::exchange(restarted, false));
    last_raw_ = raw;
    last_read_ = time;
  }
  if (restarted) last_raw_ = recording::no_reading;
}

inline void Track::extend(Instant time, double gain, double level) {
  const Integral sum = points_.back().sum;
  points_.emplace_back(Instant(time), Integral{sum.value + gain, sum.missing_s}, level);
}

void Track::skip_to(Instant time, double level) {
  Integral sum;
  if (points_.empty()) {
    first_read_ = time;
  } else {
    sum = points_.back().sum;
    sum.missing_s += to_seconds(time - points_.back().time);
  }
  points_.push_back({time, sum, level});
}

inline bool Track::is_possible(double gain, Nanos interval) const {
  return gain >= 0 && (series_.limit <= 0 || gain <= series_.limit * to_seconds(interval + slack_));
}

/// Whether a step is too big for its own interval, and so holds the time that the counter stood
/// still.
bool Track::catches_up(double gain, Nanos still, Nanos interval) const {
  if (!is_possible(gain, interval)) return true;
  if (known_s() <= 0 || points_.back().sum.value <= 0) return false;
  const double usual_rate = points_.back().sum.value / known_s();
  return gain > usual_rate * std::max(to_seconds(interval + still / 2), 4 * to_seconds(interval));
}

void Track::add_doubtful_count(Instant time, std::int64_t raw, bool restarted) {
  if (last_raw_ == recording::no_reading || restarted) {
    faults_.resets += points_.empty() ? 0 : 1;
    skip_to(time);
    motion_ = CounterMotion::none;
    return;
  }
  const double range = static_cast<double>(series_.range) * series_.scale;
  const bool stepped_back = raw < last_raw_;
  const double change = (static_cast<double>(raw) - static_cast<double>(last_raw_)) * series_.scale;
  const double gain = change + (stepped_back ? range : 0);
  const Nanos still = last_read_ - points_.back().time;
  const bool was_stuck = still >= stuck_after_ && motion_ == CounterMotion::steady;
  if (was_stuck) {
    faults_.stuck += still;
    if (!catches_up(gain, still, time - last_read_)) skip_to(last_read_);
  }
  if (time - last_fall_.time > longest_doubt) last_fall_ = {};

  const Nanos interval = time - points_.back().time;
  if (!is_possible(gain, interval)) {
    if (stepped_back && is_energy_ && undo_jump(time, -change)) return;
    note_impossible_step(time, change, static_cast<double>(raw) * series_.scale);
  } else if (range > 0 && series_.limit * to_seconds(interval) >= gain + range) {
    faults_.unread += interval;  // it could have wrapped once more, unseen
  } else if (recovers_from_fall(time, gain)) {
    faults_.taken_back -= last_taken_back_;
    last_fall_ = {};
  } else if (!is_energy_ ||
             (motion_ == CounterMotion::steady && (was_stuck || still < slow_after_))) {
    return extend(time, gain);
  } else {
    return add_step({time, gain, interval, still});
  }
  skip_to(time);
  if (motion_ != CounterMotion::steady) motion_ = CounterMotion::none;
}

/// A long step is spread over all its time, until the next shows that the counter was only stuck.
void Track::add_step(const Step& step) {
  const bool is_long = step.still >= slow_after_;
  if (motion_ == CounterMotion::once && is_long) shorten_first_step(step.interval);
  if (motion_ != CounterMotion::none && !is_long)
    revise_as_stuck(step.gain / to_seconds(step.interval));
  extend(step.time, step.gain, is_long ? step.gain : 0);
  if (motion_ == CounterMotion::none) {
    motion_ = CounterMotion::once;
  } else {
    motion_ = is_long ? CounterMotion::slow : CounterMotion::steady;
  }
  longest_step_ = is_long ? std::max(longest_step_, step.interval) : 0s;
  last_step_ = step;
}

/// The first step of a slow counter began before its first reading.
void Track::shorten_first_step(Nanos usual_interval) {
  const double seen_part = to_seconds(last_step_.interval) / to_seconds(usual_interval);
  points_.back().sum.value -= last_step_.gain * (1 - std::min(seen_part, 1.0));
  points_.back().level = last_step_.gain;
}

/// The counter moves steadily again, at `rate`. If its last step did not catch up with the time for
/// which it stood still, that time is missing.
void Track::revise_as_stuck(double rate) {
  points_.back().level = 0;
  if (last_step_.still < stuck_after_ || points_.size() < 2) return;
  faults_.stuck += last_step_.still;
  if (last_step_.gain > rate * to_seconds(last_step_.interval - last_step_.still / 2)) return;
  points_.pop_back();
  skip_to(points_.back().time + last_step_.still);
  extend(last_step_.time, last_step_.gain);
}

/// A counter that falls, and has not started again from zero, denies a part of what it has counted.
void Track::note_impossible_step(Instant time, double change, double reading) {
  ++(change < 0 ? faults_.resets : faults_.impossible);
  if (recovers_from_fall(time, change)) faults_.taken_back -= last_taken_back_;
  const double fall = is_energy_ ? std::max(-change, 0.0) : 0;
  const Point& last = points_.back();
  const bool has_restarted =
      fall >= last.sum.value ||
      reading * known_s() <= 4 * last.sum.value * to_seconds(time - last.time);
  last_fall_ = {time, fall};
  last_taken_back_ = has_restarted ? 0 : fall;
  faults_.taken_back += last_taken_back_;
}

/// The few steps whose excess over the mean power explains a fall; none if there are no such steps.
std::vector<std::size_t> Track::find_jump(double fall, double fall_s) const {
  const double total = points_.back().sum.value;
  if (total < fall) return {};
  const double mean_watts = (total - fall) / (known_s() + fall_s);
  const double jump = fall + mean_watts * fall_s;
  const auto excess = [&](std::size_t i) { return gain_at(i) - mean_watts * seconds_at(i); };
  std::vector<std::size_t> steps;
  for (std::size_t i = points_.size() - 1; i > 0 && points_[i - 1].time >= settled_; --i) {
    if (excess(i) > jump / 10) steps.push_back(i);
  }
  std::ranges::sort(steps, std::greater(), excess);
  double found = 0;
  std::size_t needed = 0;
  while (needed < steps.size() && found < 0.95 * jump) found += excess(steps[needed++]);
  steps.resize(found < 0.75 * jump ? 0 : needed);
  return steps;
}

/// What a jump and the fall that takes it back come to together is their real energy.
bool Track::undo_jump(Instant time, double fall) {
  const double fall_s = to_seconds(time - points_.back().time);
  const std::vector<std::size_t> jump = find_jump(fall, fall_s);
  double gain = 0;
  double seconds = 0;
  for (const std::size_t step : jump) {
    gain += gain_at(step);
    seconds += seconds_at(step);
  }
  const double other_s = known_s() - seconds;
  const bool stands_out = other_s > 1e-6
                              ? gain > 1.2 * seconds * (points_.back().sum.value - gain) / other_s
                              : jump.size() == 1 && is_same_glitch(gain, fall);
  if (gain < fall || !stands_out) return false;

  const double real_watts = (gain - fall) / (seconds + fall_s);
  for (const std::size_t step : jump) {
    const double false_gain = gain_at(step) - real_watts * seconds_at(step);
    for (std::size_t i = step; i < points_.size(); ++i) points_[i].sum.value -= false_gain;
  }
  extend(time, real_watts * fall_s);
  motion_ = CounterMotion::steady;
  ++faults_.jumps;
  return true;
}

/// Whether a step only returns the counter to where it was before a false reading that was too low.
bool Track::recovers_from_fall(Instant time, double gain) const {
  if (last_fall_.gain <= 0 || !is_same_glitch(gain, last_fall_.gain)) return false;
  const Point& last = points_.back();
  return known_s() < 1e-6 || gain > 2 * last.sum.value / known_s() * to_seconds(time - last.time);
}

inline void Track::add_level(Instant time, std::int64_t raw) {
  const double level = static_cast<double>(raw) * series_.scale;
  if (raw != recording::no_reading && series_.limit > 0 && (level < 0 || level > series_.limit)) {
    ++faults_.impossible;
    raw = recording::no_reading;
  }
  const bool continues = std::exchange(last_raw_, raw) != recording::no_reading;
  last_read_ = time;
  if (raw == recording::no_reading) return;
  if (!continues) {
    skip_to(time, level);
  } else if (const Nanos interval = time - points_.back().time; interval > longest_bridge_) {
    faults_.unread += interval;
    skip_to(time, level);
  } else {
    extend(time, (points_.back().level + level) / 2 * to_seconds(interval), level);
  }
}

void Track::close() {
  if (points_.empty() || !series_.is_counter || last_read_ <= points_.back().time) return;
  const Nanos still = last_read_ - points_.back().time;
  if (motion_ == CounterMotion::once && std::max(still, last_step_.still) >= slow_after_) {
    shorten_first_step(std::max(still, last_step_.interval));
    motion_ = CounterMotion::slow;
  }
  if (still >= std::max(stuck_after_, 3 * longest_step_)) {
    faults_.stuck += still;
  } else if (motion_ != CounterMotion::slow) {
    return extend(last_read_, 0);
  }
  skip_to(last_read_);
}

std::size_t Track::first_point_after(Instant time) const {
  if (points_.empty() || points_.front().time > time) return 0;
  return std::ranges::upper_bound(points_, time, {}, &Point::time) - points_.begin();
}

void Track::forget_before(Instant time, Instant settled) {
  settled_ = settled;
  const auto passed = static_cast<std::ptrdiff_t>(first_point_after(time));
  if (passed > 1) points_.erase(points_.begin(), points_.begin() + passed - 1);
}

inline Integral Track::sum_at(Instant time, std::size_t next_point) const {
  if (next_point == 0 || next_point == points_.size()) {
    const Point& nearest = points_[next_point == 0 ? 0 : next_point - 1];
    return {nearest.sum.value, nearest.sum.missing_s + to_seconds(time - nearest.time)};
  }
  const Point& from = points_[next_point - 1];
  const Point& to = points_[next_point];
  const double part = static_cast<double>((time - from.time).count()) /
                      static_cast<double>((to.time - from.time).count());
  return {from.sum.value + part * (to.sum.value - from.sum.value),
          from.sum.missing_s + part * (to.sum.missing_s - from.sum.missing_s)};
}

Integral Track::between(Span span) const {
  if (points_.empty()) return {.missing_s = span.seconds()};
  const Integral from = sum_at(span.begin, first_point_after(span.begin));
  const Integral to = sum_at(span.end, first_point_after(span.end));
  return {to.value - from.value, to.missing_s - from.missing_s};
}

void Track::slice(std::span<const Instant> edges, std::vector<Integral>& amounts) const {
  amounts.resize(edges.size() - 1);
  if (points_.empty()) {
    for (std::size_t i = 0; i < amounts.size(); ++i) amounts[i] = between({edges[i], edges[i + 1]});
    return;
  }
  std::size_t next = first_point_after(edges.front());
  Integral from = sum_at(edges.front(), next);
  for (std::size_t i = 0; i < amounts.size(); ++i) {
    while (next < points_.size() && points_[next].time <= edges[i + 1]) ++next;
    const Integral to = sum_at(edges[i + 1], next);
    amounts[i] = {to.value - from.value, to.missing_s - from.missing_s};
    from = to;
  }
}

double Track::highest(Span span) const {
  double top = -std::numeric_limits<double>::infinity();
  for (std::size_t i = first_point_after(span.begin);
       i < points_.size() && points_[i].time <= span.end; ++i) {
    top = std::max(top, points_[i].level);
  }
  return top;
}

ValueRange Track::levels_around(Span span) const {
  ValueRange levels;
  for (std::size_t i = std::max<std::size_t>(first_point_after(span.begin), 1) - 1;
       i < points_.size(); ++i) {
    levels.add({points_[i].level, points_[i].level});
    if (points_[i].time >= span.end) break;
  }
  return levels;
}

std::vector<Instant> Track::reading_times(Span span, Nanos apart) const {
  std::vector<Instant> times;
  for (std::size_t i = first_point_after(span.begin);
       i < points_.size() && points_[i].time < span.end; ++i) {
    if (times.empty() || points_[i].time - times.back() >= apart) times.push_back(points_[i].time);
  }
  return times;
}

Margin Track::margin_at(Instant time) const {
  if (!is_energy_ || points_.empty()) return {};
  if (motion_ == CounterMotion::slow && time > last_step_.time) return {.above = last_step_.gain};
  const std::size_t next = std::max<std::size_t>(first_point_after(time), 1);
  if (next == points_.size() || points_[next].level == 0) return {};
  const double to_come = points_[next].sum.value - sum_at(time, first_point_after(time)).value;
  return {.below = std::max(0.0, points_[next].level - to_come), .above = to_come};
}

}  // namespace jobwatt::analysis
