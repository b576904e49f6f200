#pragma once

#include "analysis/facility.hpp"
#include "views/report/report.hpp"

namespace jobwatt::views {

/// One page that needs no other file. With `all`, no table is cut short. Throws Error.
void write_html_report(const analysis::RunSummary& run, const analysis::Facility& facility,
                       bool all, const Output& out);

}  // namespace jobwatt::views
