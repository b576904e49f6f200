#pragma once

#include <string_view>

namespace jobwatt::analysis {

/// How a region's energy was found.
enum class Attribution {
  interval,    ///< It had the sensor's intervals to itself.
  fit,         ///< It shared them, and its power was fitted.
  time_share,  ///< It shared them, and got its part of the thread time.
};

/// Why regions that shared intervals were not told apart.
enum class NoFit {
  estimate,
  slow_sensor,
  lagging_sensor,
  few_readings,
  steady_mix,
  noise,
  crowded
};

/// As the JSON report has them: "time-share", "steady-mix".
std::string_view to_string(Attribution attribution);
std::string_view to_string(NoFit obstacle);

}  // namespace jobwatt::analysis
