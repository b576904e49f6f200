#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "analysis/track.hpp"

namespace jobwatt::views::live {

/// Stands for what is not known, in rows of numbers.
inline constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

inline std::int64_t second_of(WallTime time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

/// Points of 2^shift seconds, numbered from 1970 on, so that those of all nodes line up.
struct Axis {
  std::int64_t first = 0;
  std::size_t count = 0;
  int shift = 0;
};

/// One quantity over time, in memory that does not grow: the latest seconds one by one, and all of
/// it in steps that double whenever they no longer fit.
class SeriesHistory {
 public:
  /// How many points of either kind to keep; powers of two.
  struct Depth {
    std::size_t recent;
    std::size_t whole;
  };

  /// Spreads `amount` evenly.
  void add(WallTime begin, WallTime end, analysis::Integral amount, Depth depth);

  bool empty() const { return recent_.buckets.empty(); }
  WallTime end() const { return end_; }
  double total() const { return total_; }
  /// Over its last second.
  double rate() const;
  std::int64_t oldest_recent_second() const { return recent_.oldest(); }
  /// The finest at which it has all of its time.
  int whole_shift() const { return whole_.shift; }

  /// The mean rate in each point. An axis of longer steps needs at least `whole_shift`.
  void read_rates(const Axis& axis, std::span<double> row) const;
  /// The total at the end of each point.
  void read_totals(const Axis& axis, std::span<double> row) const;

 private:
  struct Bucket {
    float amount = 0;
    float known_s = 0;
  };

  /// A ring that ends with the point `newest`.
  struct Tier {
    std::vector<Bucket> buckets;
    std::int64_t newest = 0;
    int shift = 0;

    std::int64_t oldest() const { return newest - std::ssize(buckets) + 1; }
    std::size_t slot(std::int64_t point) const;
    void advance_to(std::int64_t point);
    void reshape(std::size_t depth, int new_shift);
    void add(WallTime begin, WallTime end, Bucket whole);
    /// Of the points from `first` to before `last`, as far as it has them.
    Bucket sum(std::int64_t first, std::int64_t last) const;
    Bucket at(const Axis& axis, std::size_t index) const;
  };

  const Tier& tier_for(const Axis& axis) const { return axis.shift == 0 ? recent_ : whole_; }

  Tier recent_;
  Tier whole_;
  std::int64_t first_second_ = 0;
  WallTime end_;
  double total_ = 0;
};

}  // namespace jobwatt::views::live
