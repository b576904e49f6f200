#include "analysis/attribution/least_squares.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <Eigen/Cholesky>

namespace jobwatt::analysis {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// Keeps a singular system solvable, and is far below any sensor's noise.
constexpr double ridge = 1e-10;

std::size_t triangle_place(std::size_t left, std::size_t right) {
  const auto [low, high] = std::minmax(left, right);
  return high * (high + 1) / 2 + low;
}

/// The products of the columns once each is scaled to length 1.
MatrixXd cosines(const Moments& moments) {
  const auto size = static_cast<Index>(moments.columns());
  MatrixXd matrix(size, size);
  for (Index row = 0; row < size; ++row) {
    for (Index column = 0; column < size; ++column) {
      matrix(row, column) = row == column ? 1 + ridge : moments.cosine(row, column);
    }
  }
  return matrix;
}

/// The unconstrained solution with the columns that are not `free` held at zero.
VectorXd solve_free(MatrixXd matrix, VectorXd target, const std::vector<bool>& free) {
  for (Index held = 0; held < target.size(); ++held) {
    if (free[held]) continue;
    for (Index other = 0; other < target.size(); ++other) {
      matrix(held, other) = matrix(other, held) = held == other ? 1 : 0;
    }
    target[held] = 0;
  }
  return matrix.llt().solve(target);
}

/// Walks from a feasible `point` towards the best one, holding each column that reaches zero.
void descend(const MatrixXd& matrix, const VectorXd& target, std::vector<bool>& free,
             VectorXd& point) {
  for (;;) {
    const VectorXd goal = solve_free(matrix, target, free);
    double step = 1;
    Index blocker = -1;
    for (Index column = 0; column < point.size(); ++column) {
      if (!free[column] || goal[column] >= 0) continue;
      const double reach = point[column] / (point[column] - goal[column]);
      if (reach > step) continue;
      step = reach;
      blocker = column;
    }
    for (Index column = 0; column < point.size(); ++column) {
      point[column] = std::max(0.0, point[column] + step * (goal[column] - point[column]));
    }
    if (blocker < 0) return;
    free[blocker] = false;
    point[blocker] = 0;
  }
}

/// Lawson and Hanson's active set method, started with every column free since most stay so.
VectorXd active_set(const MatrixXd& matrix, const VectorXd& target) {
  const Index size = target.size();
  std::vector<bool> free(size, true);
  VectorXd point = VectorXd::Zero(size);
  for (Index round = 0; round <= 3 * size; ++round) {
    descend(matrix, target, free, point);
    Index steepest = -1;
    double slope = ridge * target.norm();
    for (Index column = 0; column < size; ++column) {
      const double gain = target[column] - matrix.col(column).dot(point);
      if (free[column] || gain <= slope) continue;
      slope = gain;
      steepest = column;
    }
    if (steepest < 0) break;
    free[steepest] = true;
  }
  return point;
}

}  // namespace

void Moments::widen(std::size_t columns) {
  if (columns <= cross_.size()) return;
  cross_.resize(columns);
  products_.resize(triangle_place(columns, 0));
}

void Moments::add(const Terms& row, double target) {
  for (auto left = row.begin(); left != row.end(); ++left) {
    widen(left->column + 1);
    cross_[left->column] += left->value * target;
    for (auto right = row.begin(); right <= left; ++right) {
      products_[triangle_place(left->column, right->column)] += left->value * right->value;
    }
  }
  target_squares_ += target * target;
}

void Moments::add(const Moments& other, double weight) {
  widen(other.columns());
  for (std::size_t at = 0; at < other.products_.size(); ++at) {
    products_[at] += weight * other.products_[at];
  }
  for (std::size_t at = 0; at < other.columns(); ++at) cross_[at] += weight * other.cross_[at];
  target_squares_ += weight * other.target_squares_;
}

void Moments::move_column(std::size_t from, std::size_t to) {
  widen(std::max(from, to) + 1);
  const auto take = [&](std::size_t other) {
    return std::exchange(products_[triangle_place(from, other)], 0);
  };
  products_[triangle_place(to, to)] += take(from) + 2 * take(to);
  for (std::size_t other = 0; other < columns(); ++other) {
    products_[triangle_place(to, other)] += take(other);
  }
  cross_[to] += std::exchange(cross_[from], 0);
}

double Moments::product(std::size_t left, std::size_t right) const {
  return std::max(left, right) < columns() ? products_[triangle_place(left, right)] : 0;
}

double Moments::cosine(std::size_t left, std::size_t right) const {
  if (product(left, left) <= 0 || product(right, right) <= 0) return 0;
  return product(left, right) / std::sqrt(product(left, left) * product(right, right));
}

Moments Moments::combined(const std::vector<Terms>& sums) const {
  Moments result;
  result.widen(sums.size());
  result.target_squares_ = target_squares_;
  for (std::size_t row = 0; row < sums.size(); ++row) {
    for (const Term& left : sums[row]) {
      if (left.column >= columns()) continue;
      result.cross_[row] += left.value * cross_[left.column];
      for (std::size_t column = 0; column <= row; ++column) {
        for (const Term& right : sums[column]) {
          result.products_[triangle_place(row, column)] +=
              left.value * right.value * product(left.column, right.column);
        }
      }
    }
  }
  return result;
}

std::vector<double> Moments::independence() const {
  const Eigen::LLT<MatrixXd> factors(cosines(*this));
  std::vector<double> parts;
  for (Index column = 0; column < factors.rows(); ++column) {
    VectorXd unit = VectorXd::Zero(factors.rows());
    unit[column] = 1;
    const VectorXd inverse = factors.solve(unit);
    parts.push_back(1 / inverse[column]);
  }
  return parts;
}

std::vector<double> Moments::solve_non_negative() const {
  std::vector<double> scales(columns());
  VectorXd target(static_cast<Index>(columns()));
  for (Index column = 0; column < target.size(); ++column) {
    const double squares = product(column, column);
    scales[column] = squares > 0 ? 1 / std::sqrt(squares) : 0;
    target[column] = cross_[column] * scales[column];
  }
  const VectorXd scaled = active_set(cosines(*this), target);
  for (Index column = 0; column < target.size(); ++column) scales[column] *= scaled[column];
  return scales;
}

double Moments::squared_error(const std::vector<double>& coefficients) const {
  double error = target_squares_;
  for (std::size_t row = 0; row < columns(); ++row) {
    error -= 2 * coefficients[row] * cross_[row];
    for (std::size_t column = 0; column < columns(); ++column) {
      error += coefficients[row] * coefficients[column] * product(row, column);
    }
  }
  return std::max(error, 0.0);
}

}  // namespace jobwatt::analysis
