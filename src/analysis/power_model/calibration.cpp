#include "analysis/power_model/calibration.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/attribution/least_squares.hpp"
#include "base/error.hpp"

namespace jobwatt::analysis {
namespace {

/// Other programs, and other machines of the model, differ from this one by about this factor.
constexpr double least_calibrated_range = 1.4;

double in_hundredths(double value) { return std::round(100 * value) / 100; }

}  // namespace

CpuCalibration fit_calibration(std::span<const LoadPoint> points) {
  const auto [lowest, highest] = std::ranges::minmax(points, {}, &LoadPoint::load);
  if (highest.load - lowest.load < 0.6) {
    throw Error(
        fmt::format("the load went only from {:.0f}% to {:.0f}%; calibrate on an idle machine, "
                    "with all of its CPUs",
                    100 * lowest.load, 100 * highest.load));
  }
  if (highest.watts < 1.05 * lowest.watts) {
    throw Error(fmt::format(
        "the meter does not follow the load: it showed {:.1f} W when idle and {:.1f} W when busy",
        lowest.watts, highest.watts));
  }
  CpuCalibration best;
  double least_error = INFINITY;
  for (int hundredths = 20; hundredths <= 200; ++hundredths) {
    const double exponent = hundredths / 100.0;
    Moments moments;
    for (const auto& [load, watts] : points)
      moments.add({{0, 1}, {1, std::pow(load, exponent)}}, watts);
    const std::vector<double> fit = moments.solve_non_negative();
    if (moments.squared_error(fit) >= least_error) continue;
    least_error = moments.squared_error(fit);
    best = {.idle_watts = in_hundredths(fit[0]),
            .full_watts = in_hundredths(fit[0] + fit[1]),
            .exponent = exponent};
  }
  double worst = 1;
  for (const auto& [load, watts] : points) {
    const double fitted =
        std::lerp(best.idle_watts, best.full_watts, std::pow(load, best.exponent));
    worst = std::max({worst, fitted / watts, watts / fitted});
  }
  best.range = in_hundredths(least_calibrated_range * std::min(worst, 10.0));
  return best;
}

}  // namespace jobwatt::analysis
