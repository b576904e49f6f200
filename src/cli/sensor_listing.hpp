#pragma once

#include <string>
#include <vector>

#include "measure/sampler/sensor_scan.hpp"

namespace jobwatt::cli {

/// Every source with what it reads now or why it cannot, and what an administrator could do.
std::string sensor_listing(const std::vector<measure::SourceScan>& scans, const Settings& settings);

}  // namespace jobwatt::cli
