#pragma once

#include <span>

#include "settings/settings.hpp"

namespace jobwatt::analysis {

struct LoadPoint {
  double load;   ///< As `effective_load` gives it.
  double watts;  ///< Of one socket.
};

/// The curve that fits the points best, without its model. Throws Error if they show no curve.
CpuCalibration fit_calibration(std::span<const LoadPoint> points);

}  // namespace jobwatt::analysis
