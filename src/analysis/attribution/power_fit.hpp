#pragma once

#include <optional>
#include <vector>

#include "analysis/attribution/lag_check.hpp"
#include "analysis/attribution/least_squares.hpp"
#include "analysis/attribution/method.hpp"

namespace jobwatt::analysis {

/// The power of each column. The sum of watts times seconds over an interval is its energy.
struct PowerModel {
  std::vector<double> watts;
  /// The same with each block of intervals left out in turn, for the jackknife.
  std::vector<std::vector<double>> replicates;
  /// Columns that always ran in the same proportion form one group, and have one power. A column in
  /// no group could not be told from the others taken together.
  std::vector<std::vector<std::size_t>> groups;
  /// Only if the number of busy threads varied enough to show it.
  std::optional<double> idle_watts;
};

/// Half the width of a 95% confidence interval, from a figure's jackknife replicates.
double jackknife_margin(const std::vector<double>& replicates);

/// Regresses a meter's energy on the time that each region had, in memory that does not grow.
class PowerFit {
 public:
  /// Seconds in which no region was open, and seconds in which any was. The others are regions, in
  /// seconds of thread time.
  static constexpr std::size_t unmarked_column = 0;
  static constexpr std::size_t marked_column = 1;
  static constexpr std::size_t first_region_column = 2;

  /// `shared` says that no one column had nearly all of the interval.
  void add(const Terms& row, double seconds, double joules, bool shared);
  /// Adds one column to another in every row so far, and leaves the first empty.
  void move_column(std::size_t from, std::size_t to);

  struct Outcome {
    std::optional<PowerModel> model;
    NoFit obstacle = NoFit::steady_mix;
  };
  Outcome solve() const;

 private:
  std::vector<Moments> blocks_{1};
  std::size_t block_rows_ = 1;
  std::size_t shared_rows_ = 0;
  std::vector<double> seconds_{0, 0};  ///< Of each column.
  LagCheck lag_check_;
};

}  // namespace jobwatt::analysis
