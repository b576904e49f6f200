#pragma once

#include "analysis/node_summary.hpp"
#include "analysis/node_totals.hpp"

namespace jobwatt::analysis {

/// Says what was wrong with each meter, and why a figure is absent. Call it after the energy is in.
void add_sensor_warnings(const NodeTotals& totals, NodeSummary& summary);

}  // namespace jobwatt::analysis
