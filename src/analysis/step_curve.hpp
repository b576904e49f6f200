#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/clock.hpp"

namespace jobwatt::analysis {

/// A stretch of a run's time axis, which begins when its first node does.
struct Interval {
  Nanos begin{};
  Nanos end{};

  double seconds() const { return to_seconds(end - begin); }
};

/// A value over a timeline's intervals that takes memory only where it changes.
struct StepCurve {
  /// Holds from the interval `first` up to, but not in, `end`.
  struct Step {
    std::uint32_t first = 0;
    std::uint32_t end = 0;
    double value = 0;
  };

  std::vector<Step> steps;  ///< Sorted and disjoint.

  bool empty() const { return steps.empty(); }
  /// Nothing between the steps.
  std::optional<double> at(std::size_t interval) const;
  /// The first later interval in which `at` may differ, or SIZE_MAX.
  std::size_t next_change(std::size_t interval) const;
};

/// Sums amounts by name and interval in bounded memory. If there are too many sums, each covers
/// several neighbouring intervals, so totals stay exact and only the detail in time is less.
class IntervalSums {
 public:
  using Curves = std::map<std::string, StepCurve>;

  explicit IntervalSums(std::size_t most_sums = std::size_t{1} << 20) : most_sums_(most_sums) {}

  /// The reference stays valid. It is for `add` alone.
  StepCurve& curve(const std::string& name) { return curves_[name]; }
  /// In any order.
  void add(StepCurve& curve, std::size_t interval, double amount);

  /// The amounts per second.
  Curves rates(std::span<const Interval> intervals) &&;
  /// From each curve's first amount on, the sum of those so far.
  Curves running_totals(std::size_t intervals) &&;

 private:
  void compact();

  Curves curves_;
  std::size_t most_sums_;
  std::size_t sums_ = 0;
  std::uint32_t width_ = 1;  ///< Intervals in a sum; a power of two.
};

}  // namespace jobwatt::analysis
