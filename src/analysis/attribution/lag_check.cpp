#include "analysis/attribution/lag_check.hpp"

#include <algorithm>
#include <cmath>

namespace jobwatt::analysis {
namespace {

constexpr std::size_t stretch_rows = 256;

std::vector<std::vector<double>> slow_responses() {
  std::vector<std::vector<double>> responses{{0.7, 0.3}, {0.5, 0.5}};
  for (const std::size_t delay : {1, 2, 3, 4, 5, 7, 10}) {
    responses.emplace_back(delay + 1).back() = 1;
  }
  for (const std::size_t window : {3, 5, 10, 20}) {
    responses.emplace_back(window, 1 / static_cast<double>(window));
  }
  return responses;
}

void accumulate(std::vector<double>& dense, const Terms& terms, double weight) {
  for (const Term& term : terms) {
    if (term.column >= dense.size()) dense.resize(term.column + 1);
    dense[term.column] += weight * term.value;
  }
}

}  // namespace

void LagCheck::add(const Terms& row, double seconds, double joules) {
  if (latest_.rows.size() == stretch_rows) {
    if (latest_.change > best_.change) best_ = std::move(latest_);
    latest_ = {};
  }
  Terms rates = row;
  for (Term& term : rates) term.value /= seconds;
  if (!latest_.rows.empty()) {
    const Row& previous = latest_.rows.back();
    std::vector<double> steps;
    accumulate(steps, rates, 1);
    accumulate(steps, previous.rates, -1);
    for (const double step : steps) {
      latest_.change += step * step * std::min(seconds, previous.seconds);
    }
  }
  latest_.rows.push_back({std::move(rates), seconds, joules});
}

void LagCheck::move_column(std::size_t from, std::size_t to) {
  for (Stretch* stretch : {&best_, &latest_}) {
    for (Row& row : stretch->rows) {
      for (Term& term : row.rates) term.column = term.column == from ? to : term.column;
    }
  }
}

Moments LagCheck::filtered(const Stretch& stretch, const std::vector<double>& response) {
  Moments moments;
  for (std::size_t at = 0; at < stretch.rows.size(); ++at) {
    std::vector<double> dense;
    for (std::size_t back = 0; back < response.size(); ++back) {
      accumulate(dense, stretch.rows[at - std::min(at, back)].rates,
                 response[back] * stretch.rows[at].seconds);
    }
    Terms row;
    for (std::size_t column = 0; column < dense.size(); ++column) {
      if (dense[column] != 0) row.push_back({column, dense[column]});
    }
    moments.add(row, stretch.rows[at].joules);
  }
  return moments;
}

bool LagCheck::lags(const std::vector<Terms>& model) const {
  const Stretch& stretch = latest_.change > best_.change ? latest_ : best_;
  if (stretch.rows.size() <= model.size()) return false;
  const auto error_of = [&](const std::vector<double>& response) {
    const Moments moments = filtered(stretch, response).combined(model);
    // Errors below a thousandth of the readings are rounding, and tell nothing.
    return moments.squared_error(moments.solve_non_negative()) + 1e-6 * moments.target_squares();
  };
  // A likelihood ratio that chance reaches less than once in a thousand times, and a real gain.
  const auto freedom = static_cast<double>(stretch.rows.size() - model.size());
  const double chance = 14 + 2 * static_cast<double>(model.size());
  const double threshold = error_of({1}) * std::min(0.8, std::exp(-chance / freedom));
  return std::ranges::any_of(slow_responses(),
                             [&](const auto& response) { return error_of(response) < threshold; });
}

}  // namespace jobwatt::analysis
