#pragma once

#include <string>
#include <vector>

#include "measure/sampler/connection.hpp"
#include "measure/sampler/source_thread.hpp"

// A scheduler can give each rank a device cgroup that hides all GPUs but its own, so the sampler,
// a child of one rank, cannot open the others'. Such a rank forks a relay, which reads them for it.

namespace jobwatt::measure {

/// Names the GPU device files that this process may open. Processes with the same view see the
/// same GPUs under the same numbers.
std::string gpu_view(const SourceContext& context);

/// The body of the relay process. It answers the sampler until that is gone.
void serve_relay(SamplerConnection sampler, const SourceContext& context);

/// The sampler's side: the wanted GPU sources, as the relay at the other end sees them.
std::vector<SourceThread::Candidate> relayed_sources(SamplerConnection relay,
                                                     const Settings& settings);

}  // namespace jobwatt::measure
