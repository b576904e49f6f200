#include "run/tune/confirmation.hpp"

#include <cmath>

#include <Eigen/Cholesky>

#include "analysis/statistics.hpp"

namespace jobwatt::run::tune {

Change confirmed_change(std::span<const Trial> turns, Goal goal) {
  // The columns are the candidate's effect, the level and the drift.
  Eigen::MatrixXd design(turns.size(), 3);
  Eigen::VectorXd costs(turns.size());
  for (Eigen::Index i = 0; i < design.rows(); ++i) {
    design.row(i) << (turns[i].setting == baseline ? 0 : 1), 1, static_cast<double>(i);
    costs[i] = log_cost(turns[i], goal);
  }
  const Eigen::MatrixXd inverse = Eigen::LLT<Eigen::MatrixXd>(design.transpose() * design)
                                      .solve(Eigen::MatrixXd::Identity(3, 3));
  const Eigen::VectorXd fitted = inverse * (design.transpose() * costs);
  const auto freedom = static_cast<double>(design.rows() - design.cols());
  const double variance = (costs - design * fitted).squaredNorm() / freedom * inverse(0, 0);
  constexpr double rounding = 1e-9;
  const double margin = analysis::t_factor(freedom) * std::sqrt(variance) + rounding;
  return {std::expm1(fitted[0]), std::expm1(fitted[0] - margin), std::expm1(fitted[0] + margin)};
}

}  // namespace jobwatt::run::tune
