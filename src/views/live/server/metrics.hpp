#pragma once

#include <string>

#include "views/live/server/catalog.hpp"

namespace jobwatt::live {

/// In Prometheus's text format. The number of series is bounded, whatever the jobs do.
std::string metrics_text(Catalog& catalog);

}  // namespace jobwatt::live
