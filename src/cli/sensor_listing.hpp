#pragma once

#include <string>
#include <vector>

#include "measure/sampler/survey.hpp"

namespace jobwatt {

/// Every source with what it reads now or why it cannot, and what an administrator could do.
std::string sensor_listing(const std::vector<SourceSurvey>& surveys, const Settings& settings);

}  // namespace jobwatt
