#pragma once

#include <optional>

#include "measure/sources/source.hpp"

// What Slurm has given this process's job on this node.

namespace jobwatt::measure {

/// The hardware threads behind a number of Slurm's CPUs, which a site may have defined as cores.
std::optional<int> allocated_threads(const SourceContext& context, std::optional<int> slurm_cpus);

/// True if Slurm gave the job or step no GPU and only a part of the node, so that any GPU that it
/// can see is meant for others. A job with the whole node may use GPUs that Slurm does not manage.
bool is_allocated_no_gpu(const SourceContext& context, const Environment& environment);

}  // namespace jobwatt::measure
