#pragma once

#include <string>

#include "analysis/facility.hpp"

namespace jobwatt::views {

/// What the page shows, as the JSON that web/src/report/data.ts describes. Throws Error.
std::string report_data(const analysis::RunSummary& run, const analysis::Facility& facility,
                        bool all);

}  // namespace jobwatt::views
