#pragma once

#include <optional>
#include <string_view>

#include "measure/sources/source.hpp"

namespace jobwatt::measure {

/// The folder of the Slurm step or job, as the context's scope says, that this process is in.
/// `controller` names a hierarchy of cgroup v1; the one of v2 has the empty name.
std::optional<fs::path> find_slurm_cgroup(const SourceContext& context,
                                          std::string_view controller);

/// Whether that cgroup counts CPU time.
bool slurm_counts_cpu_time(const SourceContext& context);

}  // namespace jobwatt::measure
