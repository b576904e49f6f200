#pragma once

#include <cstddef>
#include <vector>

namespace jobwatt::analysis {

struct Term {
  std::size_t column;
  double value;
};

/// A row of a sparse matrix, or a weighted sum of columns. Each column appears at most once.
using Terms = std::vector<Term>;

/// All that least squares needs of any number of rows. It grows with the columns alone.
class Moments {
 public:
  void add(const Terms& row, double target);
  void add(const Moments& other, double weight = 1);
  /// Adds one column to another in every row so far, and leaves the first empty.
  void move_column(std::size_t from, std::size_t to);

  std::size_t columns() const { return cross_.size(); }
  /// The inner product of two columns.
  double product(std::size_t left, std::size_t right) const;
  double cosine(std::size_t left, std::size_t right) const;
  double target_squares() const { return target_squares_; }

  /// The same rows with new columns, each a weighted sum of the present ones.
  Moments combined(const std::vector<Terms>& sums) const;

  /// For each column, the part of its squared length that the others cannot reproduce: 0 to 1.
  std::vector<double> independence() const;

  /// The coefficients, none of them negative, that leave the least squared error.
  std::vector<double> solve_non_negative() const;
  double squared_error(const std::vector<double>& coefficients) const;

 private:
  void widen(std::size_t columns);

  std::vector<double> products_;  ///< The lower triangle, row by row.
  std::vector<double> cross_;
  double target_squares_ = 0;
};

}  // namespace jobwatt::analysis
