#pragma once

#include "analysis/node_books.hpp"
#include "analysis/node_summary.hpp"

namespace jobwatt {

/// Fills in the stays, the series that are no meters, and the job's usage. Stays that are still
/// open count up to `latest`.
void summarise_resources(const NodeBooks& books, Instant latest, NodeSummary& summary);

/// The job's usage on a node: its wrappers' exact figures where it has them, raised to what was
/// sampled where that is more, as it is for a job that was killed or that runs outside our tree.
std::optional<Usage> job_usage(const NodeSummary& node);

}  // namespace jobwatt
