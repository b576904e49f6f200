#pragma once

#include <vector>

#include "analysis/run_summary.hpp"
#include "run/plugins/plugin_set.hpp"
#include "run/plugins/records.hpp"

// The three phases that run once for a job. None throws. When `cancel` is a descriptor and becomes
// readable, the programs are ended at once.
//
//   PluginResults results{post_process(plugins, job, run, read_stagings(folder))};
//   results.of_outputs = write_outputs(plugins, job, run, results.data);
//   save_plugin_results(folder, results);
//
// When a node arrives late, post-process and save again, but write no outputs: whoever reads a
// log would count the job twice.

namespace jobwatt::run {

/// Gathers and post-processes what the nodes staged, and computes the built-in plugins from `run`.
/// Each result names the nodes that it lacks: those of `run`, and of its node list.
std::vector<recording::PluginResult> post_process(
    const PluginSet& plugins, const JobIdentity& job, const analysis::RunSummary& run,
    const std::vector<recording::NodeStaging>& stagings, int cancel = -1);

/// The output "user" needs root, unless this process is the job's user already.
std::vector<recording::PluginProblem> write_outputs(
    const PluginSet& plugins, const JobIdentity& job, const analysis::RunSummary& run,
    const std::vector<recording::PluginResult>& results, int cancel = -1);

}  // namespace jobwatt::run
