#pragma once

#include "analysis/node_summary.hpp"
#include "analysis/node_totals.hpp"

namespace jobwatt::analysis {

/// Fills in the total, the job's share, the split, the rounds, the peak and the devices.
void summarise_energy(const NodeTotals& totals, NodeSummary& summary);

}  // namespace jobwatt::analysis
