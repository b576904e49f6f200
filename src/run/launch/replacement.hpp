#pragma once

#include <optional>

#include "measure/sampler/plan.hpp"
#include "run/launch/launcher.hpp"

namespace jobwatt::run {

/// For --replace: renames the folder of the id's earlier run to "ID.1", "ID.2" and so on. All ranks
/// of a launch may call it, on any nodes and however late; the run is moved once, and none waits
/// for another. Throws Error if that run is still going on or cannot be moved, and UsageError if
/// the ranks could not agree.
void replace_earlier_run(const measure::SamplerPlan& plan, const std::optional<Launch>& launch,
                         const SchedulerJob& job);

}  // namespace jobwatt::run
