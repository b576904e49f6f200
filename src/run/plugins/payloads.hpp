#pragma once

#include <optional>

#include "analysis/run_summary.hpp"
#include "run/plugins/payload.hpp"

// The records of the built-in plugins. RUR's own keys come first and in its order; what it has no
// key for follows as whole numbers, the only values that all its consumers accept.

namespace jobwatt::run {

Payload energy_payload(const analysis::RunSummary& run, PayloadForm form);
Payload taskstats_payload(const analysis::RunSummary& run, PayloadForm form, bool extended);
Payload gpustat_payload(const analysis::RunSummary& run, PayloadForm form);
Payload nodeuse_payload(const analysis::RunSummary& run, PayloadForm form);
/// Nothing if the node's recording has no end.
std::optional<Payload> memory_payload(const analysis::NodeSummary& node, PayloadForm form,
                                      bool by_zone);

}  // namespace jobwatt::run
