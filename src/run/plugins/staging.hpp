#pragma once

#include <string>
#include <vector>

#include "recording/plugin_files.hpp"
#include "run/plugins/plugin_set.hpp"

// The two phases on a node. They may run in different processes: all that the second needs of the
// first is in the spool. Neither throws, and neither does anything unless `plugins.stages()`.
// When `cancel` is a descriptor and becomes readable, the programs are ended at once.

namespace jobwatt::run {

/// The problems are for a log; `stage_after` returns them again.
std::vector<recording::PluginProblem> stage_before(const PluginSet& plugins,
                                                   const std::string& apid, const std::string& host,
                                                   int cancel = -1);

/// Takes the staged files out of the spool. `save_staging` puts the result in the run's folder,
/// from where it travels as the node's recording does.
recording::NodeStaging stage_after(const PluginSet& plugins, const std::string& apid,
                                   const std::string& host, int cancel = -1);

/// The same problem for every plugin that stages.
std::vector<recording::PluginProblem> problem_for_each(const PluginSet& plugins,
                                                       const std::string& host,
                                                       const std::string& message);

}  // namespace jobwatt::run
