#pragma once

#include "analysis/node_summary.hpp"
#include "analysis/node_totals.hpp"

namespace jobwatt::analysis {

/// Fills in the executions, the series that are no meters, and the job's usage. Executions that are
/// still open count up to `latest`.
void summarise_resources(const NodeTotals& totals, Instant latest, NodeSummary& summary);

/// The job's usage on a node: its wrappers' exact figures where it has them, raised to what was
/// sampled where that is more, as it is for a job that was killed or that runs outside our tree.
std::optional<recording::Usage> job_usage(const NodeSummary& node);

}  // namespace jobwatt::analysis
