#include "analysis/track.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace jobwatt {
namespace {

/// The longest interval that is safe whatever the readings say.
Nanos longest_bridge(const Series& series) {
  if (!series.is_counter) return 2 * std::min<Nanos>(series.period, 24h) + 2s;
  if (series.range <= 0 || series.limit <= 0) return Nanos::max();
  return from_seconds(
      std::clamp(static_cast<double>(series.range) * series.scale / series.limit, 0.0, 1e9));
}

Nanos update_period(const Series& series) {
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

Track::Track(Series series)
    : series_(std::move(series)),
      is_energy_(series_.quantity == quantity::energy),
      stuck_after_(std::max<Nanos>(10 * update_period(series_), 1s)),
      // A counter moves in steps, so a short interval can hold more than its length allows.
      slack_(std::max<Nanos>(2 * update_period(series_), 100ms)),
      longest_bridge_(longest_bridge(series_)) {
  // With a limit, a negative reading is impossible too.
  const bool gives_energy = is_energy_ || series_.quantity == quantity::power;
  if (gives_energy && !series_.is_counter && series_.limit <= 0) series_.limit = 1e12;
}

Nanos Track::delay() const { return 2 * std::min<Nanos>(series_.period, 24h) + stuck_after_; }

// Flattened, since this is where an analysis spends most of its time.
[[gnu::flatten]] void Track::add(const Block& block, std::size_t column,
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
  for (; tick < readings.times.size(); ++tick) {
    const Instant time = readings.times[tick];
    const std::int64_t raw = readings[tick];
    if (time <= last_read || raw < last_raw) break;
    // An energy counter that stands still has not been refreshed yet: its next step is spread over
    // all the time since its last.
    if (raw > last_raw || !is_energy_) {
      const double gain = static_cast<double>(raw - last_raw) * series_.scale;
      const Nanos interval = time - last_step;
      const bool was_stuck = last_read - last_step >= stuck_after_;
      if (was_stuck || interval >= longest_bridge_ || !is_possible(gain, interval)) break;
      total += gain;
      points_.emplace_back(Instant(time), Amount{total, missing_s}, 0.0);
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
    if (time <= last_read_ || raw == no_reading) continue;
    if (!restarted && add_plain_counts(readings.first(tick + 1), tick) > tick) continue;
    add_doubtful_count(time, raw, std::exchange(restarted, false));
    last_raw_ = raw;
    last_read_ = time;
  }
  if (restarted) last_raw_ = no_reading;
}

inline void Track::extend(Instant time, double gain, double level) {
  const Amount sum = points_.back().sum;
  points_.emplace_back(Instant(time), Amount{sum.value + gain, sum.missing_s}, level);
}

void Track::skip_to(Instant time, double level) {
  Amount sum;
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
  const Point& last = points_.back();
  const double known_s = to_seconds(last.time - first_read_) - last.sum.missing_s;
  if (known_s <= 0 || last.sum.value <= 0) return false;
  const double usual_rate = last.sum.value / known_s;
  return gain > usual_rate * std::max(to_seconds(interval + still / 2), 4 * to_seconds(interval));
}

void Track::add_doubtful_count(Instant time, std::int64_t raw, bool restarted) {
  if (last_raw_ == no_reading || restarted) {
    faults_.resets += points_.empty() ? 0 : 1;
    skip_to(time);
    return;
  }
  const double range = static_cast<double>(series_.range) * series_.scale;
  const bool stepped_back = raw < last_raw_;
  const double gain = (static_cast<double>(raw) - static_cast<double>(last_raw_)) * series_.scale +
                      (stepped_back ? range : 0);

  if (const Nanos still = last_read_ - points_.back().time; still >= stuck_after_) {
    faults_.stuck += still;
    if (!catches_up(gain, still, time - last_read_)) skip_to(last_read_);
  }
  const Nanos interval = time - points_.back().time;
  if (!is_possible(gain, interval)) {
    ++(stepped_back ? faults_.resets : faults_.impossible);
    skip_to(time);
  } else if (range > 0 && series_.limit * to_seconds(interval) >= gain + range) {
    faults_.unread += interval;  // it could have wrapped once more, unseen
    skip_to(time);
  } else {
    extend(time, gain);
  }
}

inline void Track::add_level(Instant time, std::int64_t raw) {
  const double level = static_cast<double>(raw) * series_.scale;
  if (raw != no_reading && series_.limit > 0 && (level < 0 || level > series_.limit)) {
    ++faults_.impossible;
    raw = no_reading;
  }
  const bool continues = std::exchange(last_raw_, raw) != no_reading;
  last_read_ = time;
  if (raw == no_reading) return;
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
  if (const Nanos still = last_read_ - points_.back().time; still >= stuck_after_) {
    faults_.stuck += still;
    skip_to(last_read_);
  } else {
    extend(last_read_, 0);
  }
}

std::size_t Track::first_point_after(Instant time) const {
  if (points_.empty() || points_.front().time > time) return 0;
  return std::ranges::upper_bound(points_, time, {}, &Point::time) - points_.begin();
}

void Track::forget_before(Instant time) {
  const auto passed = static_cast<std::ptrdiff_t>(first_point_after(time));
  if (passed > 1) points_.erase(points_.begin(), points_.begin() + passed - 1);
}

inline Amount Track::sum_at(Instant time, std::size_t next_point) const {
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

Amount Track::between(Span span) const {
  if (points_.empty()) return {.missing_s = span.seconds()};
  const Amount from = sum_at(span.begin, first_point_after(span.begin));
  const Amount to = sum_at(span.end, first_point_after(span.end));
  return {to.value - from.value, to.missing_s - from.missing_s};
}

void Track::slice(std::span<const Instant> edges, std::vector<Amount>& amounts) const {
  amounts.resize(edges.size() - 1);
  if (points_.empty()) {
    for (std::size_t i = 0; i < amounts.size(); ++i) amounts[i] = between({edges[i], edges[i + 1]});
    return;
  }
  std::size_t next = first_point_after(edges.front());
  Amount from = sum_at(edges.front(), next);
  for (std::size_t i = 0; i < amounts.size(); ++i) {
    while (next < points_.size() && points_[next].time <= edges[i + 1]) ++next;
    const Amount to = sum_at(edges[i + 1], next);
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

}  // namespace jobwatt
