#pragma once

#include <string>

#include "analysis/facility.hpp"
#include "base/json.hpp"

// What the figures that were not measured rest on: the estimate, and the carbon factor.

namespace jobwatt::views {

/// Of the first node that has an estimate. The run must have one.
recording::PowerCurve estimate_curve(const analysis::RunSummary& run);
/// "a TDP of 2 × 280 W, from the table of CPU models"
std::string estimate_phrase(const analysis::RunSummary& run);
Json power_curve_json(const recording::PowerCurve& curve);
/// Null for a node with no estimate.
Json estimate_json(const analysis::RunSummary& run, const analysis::NodeSummary& node);

/// "the life-cycle mean of France in 2025, from ..."; empty for a factor that was given as a
/// number.
std::string carbon_phrase(const analysis::CarbonSource& carbon);
/// The same, or how to set a factor, and why a file of factors was not used.
std::string carbon_line(const analysis::Facility& facility);
Json facility_json(const analysis::Facility& facility);

}  // namespace jobwatt::views
