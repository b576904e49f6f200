#pragma once

#include <vector>

#include "analysis/power_model/calibration.hpp"
#include "settings/settings.hpp"

namespace jobwatt::run {

struct Calibration {
  CpuCalibration curve;
  std::vector<analysis::LoadPoint> points;
};

/// Loads this machine in steps from idle to full for about `duration`, and fits its curve to what
/// its meters show. The run is kept, with a round for each step. Throws Error.
Calibration calibrate(Settings settings, Nanos duration);

}  // namespace jobwatt::run
