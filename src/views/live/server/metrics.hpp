#pragma once

#include <string>

#include "views/live/server/run_index.hpp"

namespace jobwatt::views::live {

/// In Prometheus's text format. The number of series is bounded, whatever the jobs do.
std::string metrics_text(RunIndex& run_index);

}  // namespace jobwatt::views::live
