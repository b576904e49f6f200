#include "views/compare/difference.hpp"

#include <cmath>

#include "analysis/statistics.hpp"

namespace jobwatt::views::compare {

std::optional<Difference> difference_of(std::span<const double> a, std::span<const double> b,
                                        double confidence) {
  if (a.empty() || b.empty() || analysis::mean_of(a) == 0) return std::nullopt;
  const double scale = std::abs(analysis::mean_of(a));
  Difference difference{(analysis::mean_of(b) - analysis::mean_of(a)) / scale};
  const auto spread_a = analysis::spread_of(a);
  const auto spread_b = analysis::spread_of(b);
  if (!spread_a || !spread_b) return difference;

  const auto count_a = static_cast<double>(a.size());
  const auto count_b = static_cast<double>(b.size());
  const double variance_a = std::pow(spread_a->deviation / scale, 2) / count_a;
  const double variance_b = std::pow(spread_b->deviation / scale, 2) / count_b;
  const double variance = variance_a + variance_b;
  constexpr double rounding = 1e-9;
  difference.margin = rounding;
  if (variance <= rounding * rounding || !std::isfinite(variance)) return difference;
  const double freedom = 1 / (std::pow(variance_a / variance, 2) / (count_a - 1) +
                              std::pow(variance_b / variance, 2) / (count_b - 1));
  difference.margin = analysis::t_factor(freedom, confidence) * std::sqrt(variance);
  return difference;
}

}  // namespace jobwatt::views::compare
