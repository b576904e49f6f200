#pragma once

#include <map>
#include <string>

#include "settings/settings.hpp"

// The tables [cpus."MODEL"] of a jobwatt.toml.

namespace jobwatt {

using CalibrationKeys = std::map<std::string, std::string>;

CalibrationKeys keys_of(const CpuCalibration& calibration);
/// The way back. Throws UsageError with the cause.
CpuCalibration calibration_of(std::string model, CalibrationKeys keys);

std::string to_toml(const CpuCalibration& calibration);

}  // namespace jobwatt
