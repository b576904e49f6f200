#include "analysis/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <boost/math/distributions/students_t.hpp>

namespace jobwatt::analysis {

double mean_of(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double t_factor(double freedom, double confidence) {
  using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return quantile(boost::math::students_t_distribution<double, InDoubles>(freedom),
                  (1 + confidence) / 2);
}

std::optional<Spread> spread_of(std::span<const double> values) {
  if (values.size() < 2) return std::nullopt;
  const auto count = static_cast<double>(values.size());
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const double deviation = std::sqrt(squares / (count - 1));
  return Spread{mean, deviation, t_factor(count - 1) * deviation / std::sqrt(count)};
}

std::vector<std::size_t> outliers_of(const std::vector<double>& values) {
  const double median = median_of(values);
  std::vector<double> distances(values.size());
  std::ranges::transform(values, distances.begin(),
                         [&](double value) { return std::abs(value - median); });
  constexpr double deviations_per_median_distance = 1.4826;  // of a normal distribution
  const double limit =
      std::max(3 * deviations_per_median_distance * median_of(distances), 0.1 * median);
  std::vector<std::size_t> outliers;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (distances[i] > limit) outliers.push_back(i);
  }
  std::ranges::stable_sort(outliers, std::greater(), [&](std::size_t i) { return distances[i]; });
  return outliers;
}

}  // namespace jobwatt::analysis
