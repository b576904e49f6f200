#pragma once

#include <string>
#include <vector>

#include "compat/codecarbon/rows.hpp"

namespace jobwatt::compat::codecarbon {

/// A run's running totals, at the only moments for which its rows give them.
struct History {
  struct Point {
    Usage total;
    std::string task;  ///< What ran since the point before, if that was a task.
  };

  /// The first is zero. Each is later than the one before, and no total falls.
  std::vector<Point> points{1};
  /// The rows' durations cover only a part of the run, and no task file says what the rest was.
  bool lacks_time = false;

  const Usage& total() const { return points.back().total; }
};

/// From all the rows of one run, of which any may come twice. Tasks are in their file's order.
History history_of(const std::vector<Row>& rows);

}  // namespace jobwatt::compat::codecarbon
