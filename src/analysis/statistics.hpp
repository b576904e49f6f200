#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace jobwatt::analysis {

double mean_of(std::span<const double> values);
double median_of(std::vector<double> values);

/// How many standard errors make half a confidence interval, by Student's t.
double t_factor(double freedom, double confidence = 0.95);

struct Spread {
  double mean = 0;
  double deviation = 0;   ///< The sample's standard deviation.
  double half_width = 0;  ///< Of the mean's 95% confidence interval, by Student's t.
};

/// Nothing for fewer than two values.
std::optional<Spread> spread_of(std::span<const double> values);

/// The indices of the values that lie over three robust deviations, and over 10%, from the median;
/// the furthest first.
std::vector<std::size_t> outliers_of(const std::vector<double>& values);

}  // namespace jobwatt::analysis
