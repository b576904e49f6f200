#pragma once

#include <string>

#include "analysis/facility.hpp"

namespace jobwatt {

/// A paragraph for a paper: hardware, sensors, coverage, the estimated part, gaps and factors.
std::string methods_paragraph(const RunSummary& run, const Facility& facility);

}  // namespace jobwatt
