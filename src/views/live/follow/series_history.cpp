#include "views/live/follow/series_history.hpp"

#include <algorithm>
#include <cmath>

namespace jobwatt::views::live {
namespace {

// What rounding leaves of a gap.
constexpr float least_known_s = 1e-4F;
// Only a damaged recording is timed outside these, and sums of times cannot overflow within them.
constexpr WallTime earliest_time{24h};
constexpr WallTime latest_time{Nanos::max() / 2};

std::int64_t last_second_of(WallTime begin, WallTime end) {
  return second_of(std::max(begin, end - 1ns));
}

}  // namespace

std::size_t SeriesHistory::Tier::slot(std::int64_t point) const {
  return static_cast<std::size_t>(point) & (buckets.size() - 1);
}

void SeriesHistory::Tier::advance_to(std::int64_t point) {
  for (std::int64_t next = std::max(newest, point - std::ssize(buckets)) + 1; next <= point;
       ++next) {
    buckets[slot(next)] = {};
  }
  newest = std::max(newest, point);
}

void SeriesHistory::Tier::reshape(std::size_t depth, int new_shift) {
  if (depth == buckets.size() && new_shift == shift) return;
  const int more = new_shift - shift;
  Tier next{std::vector<Bucket>(depth), newest >> more, new_shift};
  for (std::int64_t point = next.oldest(); point <= next.newest; ++point) {
    next.buckets[next.slot(point)] = sum(point << more, (point + 1) << more);
  }
  *this = std::move(next);
}

void SeriesHistory::Tier::add(WallTime begin, WallTime end, Bucket whole) {
  const std::int64_t first = second_of(begin) >> shift;
  const std::int64_t last = last_second_of(begin, end) >> shift;
  advance_to(last);
  const auto edge = [&](std::int64_t point) {
    return std::clamp(WallTime(std::chrono::seconds(point << shift)), begin, end);
  };
  for (std::int64_t point = std::max(first, oldest()); point <= last; ++point) {
    const auto part = static_cast<float>(
        first == last ? 1 : to_seconds(edge(point + 1) - edge(point)) / to_seconds(end - begin));
    Bucket& bucket = buckets[slot(point)];
    bucket.amount += part * whole.amount;
    bucket.known_s += part * whole.known_s;
  }
}

SeriesHistory::Bucket SeriesHistory::Tier::sum(std::int64_t first, std::int64_t last) const {
  Bucket total;
  for (std::int64_t point = std::max(first, oldest()); point < std::min(last, newest + 1);
       ++point) {
    const Bucket& bucket = buckets[slot(point)];
    total.amount += bucket.amount;
    total.known_s += bucket.known_s;
  }
  return total;
}

SeriesHistory::Bucket SeriesHistory::Tier::at(const Axis& axis, std::size_t index) const {
  const std::int64_t point = axis.first + static_cast<std::int64_t>(index);
  return sum(point << (axis.shift - shift), (point + 1) << (axis.shift - shift));
}

void SeriesHistory::add(WallTime begin, WallTime end, analysis::Integral amount, Depth depth) {
  if (begin < earliest_time || end < begin || end > latest_time) return;
  if (empty()) first_second_ = second_of(begin);
  end_ = std::max(end_, end);
  const std::int64_t last = last_second_of(begin, end_);
  int shift = whole_.shift;
  while ((last >> shift) - (first_second_ >> shift) >= static_cast<std::int64_t>(depth.whole))
    ++shift;
  recent_.reshape(depth.recent, 0);
  whole_.reshape(depth.whole, shift);

  const Bucket bucket{
      static_cast<float>(amount.value),
      static_cast<float>(std::max(0.0, to_seconds(end - begin) - amount.missing_s))};
  recent_.add(begin, end, bucket);
  whole_.add(begin, end, bucket);
  total_ += amount.value;
}

double SeriesHistory::rate() const {
  Bucket last = recent_.sum(recent_.newest, recent_.newest + 1);
  const Bucket before = recent_.sum(recent_.newest - 1, recent_.newest);
  if (before.known_s > least_known_s) {
    const float part = std::clamp((1 - last.known_s) / before.known_s, 0.0F, 1.0F);
    last = {last.amount + part * before.amount, last.known_s + part * before.known_s};
  }
  return last.known_s > least_known_s ? last.amount / last.known_s : unknown;
}

void SeriesHistory::read_rates(const Axis& axis, std::span<double> row) const {
  const Tier& tier = tier_for(axis);
  for (std::size_t i = 0; i < axis.count; ++i) {
    const Bucket bucket = tier.at(axis, i);
    row[i] = bucket.known_s > least_known_s ? bucket.amount / bucket.known_s : unknown;
  }
  // A second that has only begun would show how the counter steps.
  const auto newest = static_cast<std::size_t>(recent_.newest - axis.first);
  if (axis.shift == 0 && newest < axis.count && !std::isnan(row[newest])) row[newest] = rate();
}

void SeriesHistory::read_totals(const Axis& axis, std::span<double> row) const {
  const Tier& tier = tier_for(axis);
  const int more = axis.shift - tier.shift;
  const std::int64_t beyond = axis.first + static_cast<std::int64_t>(axis.count);
  const std::int64_t oldest = std::max(first_second_ >> axis.shift, tier.oldest() >> more);
  double total = total_ - tier.sum(beyond << more, tier.newest + 1).amount;
  for (std::size_t i = axis.count; i-- > 0;) {
    // Buckets are less exact than the total.
    if (std::abs(total) < 1e-6 * std::abs(total_)) total = 0;
    row[i] = axis.first + static_cast<std::int64_t>(i) >= oldest ? total : unknown;
    total -= tier.at(axis, i).amount;
  }
}

}  // namespace jobwatt::views::live
