#pragma once

#include <string>

#include "analysis/facility.hpp"

namespace jobwatt {

/// What the page shows, as the JSON that web/src/report/data.ts describes. Throws Error.
std::string report_data(const RunSummary& run, const Facility& facility, bool all);

}  // namespace jobwatt
