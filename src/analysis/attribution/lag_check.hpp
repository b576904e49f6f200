#pragma once

#include <vector>

#include "analysis/attribution/least_squares.hpp"

namespace jobwatt::analysis {

/// Finds out whether a sensor follows the program late, or smooths it over several intervals.
/// It keeps the stretch of consecutive intervals in which the program changed the most.
class LagCheck {
 public:
  void add(const Terms& row, double seconds, double joules);
  void move_column(std::size_t from, std::size_t to);

  /// Whether a delayed or averaged copy of the `model`'s columns fits clearly better than they do.
  bool lags(const std::vector<Terms>& model) const;

 private:
  struct Row {
    Terms rates;
    double seconds;
    double joules;
  };
  struct Stretch {
    std::vector<Row> rows;
    double change = 0;
  };

  /// `response[i]` is the part of a reading that stems from `i` intervals earlier.
  static Moments filtered(const Stretch& stretch, const std::vector<double>& response);

  Stretch best_;
  Stretch latest_;
};

}  // namespace jobwatt::analysis
