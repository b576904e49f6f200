#pragma once

#include "analysis/node_books.hpp"
#include "analysis/node_summary.hpp"

namespace jobwatt {

/// Fills in the total, the job's share, the split, the rounds, the peak and the devices.
void summarise_energy(const NodeBooks& books, NodeSummary& summary);

}  // namespace jobwatt
