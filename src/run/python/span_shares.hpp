#pragma once

#include "analysis/run_summary.hpp"
#include "base/json.hpp"

namespace jobwatt::run::python {

/// The job's share, on all nodes, in stretches of time: the steps of a loop, or those of a chart.
///
/// A span is [boot id, begin, end], in nanoseconds of CLOCK_BOOTTIME on the node with that boot id.
/// With a null end it lasts as long as its round, and with a null begin it is the whole run. Each
/// is cut into `parts`, and each part gives [seconds since the run began, seconds, energy].
Json span_shares(const analysis::RunSummary& run, const Json& spans, int parts);

}  // namespace jobwatt::run::python
