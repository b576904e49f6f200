#pragma once

#include <string>

#include "analysis/facility.hpp"

namespace jobwatt::views {

/// A paragraph for a paper: hardware, sensors, coverage, the estimated part, gaps and factors.
std::string methods_paragraph(const analysis::RunSummary& run, const analysis::Facility& facility);

}  // namespace jobwatt::views
