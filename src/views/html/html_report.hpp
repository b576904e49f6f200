#pragma once

#include "analysis/facility.hpp"
#include "views/report/report.hpp"

namespace jobwatt {

/// One page that needs no other file. With `all`, no table is cut short. Throws Error.
void write_html_report(const RunSummary& run, const Facility& facility, bool all,
                       const Output& out);

}  // namespace jobwatt
