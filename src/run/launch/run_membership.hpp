#pragma once

#include <string>
#include <vector>

#include "base/environment.hpp"
#include "measure/sampler/connection.hpp"
#include "measure/sampler/plan.hpp"
#include "recording/events.hpp"
#include "run/launch/launcher.hpp"
#include "run/launch/run_token.hpp"
#include "run/plugins/plugin_set.hpp"

namespace jobwatt::run {

/// Which run a wrapper belongs to, and its part in it.
struct RunMembership {
  measure::SamplerPlan plan;
  recording::Execution execution;  ///< What all its executions have in common.
  measure::ExecutionOptions options;
  PluginSet plugins;
  SchedulerJob job;
  std::optional<Launch> launch;
  std::optional<RunToken> outer;  ///< The run that it joins, if it is nested.
  bool leads = false;             ///< It prints the run's one summary.
  bool needs_agents = false;      ///< It measures a Slurm allocation's other nodes too.
  std::vector<recording::Notice> warnings;
};

/// The warning that other nodes go unmeasured, with the command that would cover them.
recording::Notice this_node_only(const std::vector<std::string>& command, std::string_view reason);

/// An empty command stands for `jobwatt start`. With --replace, the id's earlier run is moved
/// aside. Throws UsageError for what cannot be measured right.
RunMembership place_wrapper(const Settings& settings, const std::vector<std::string>& command,
                            const Environment& environment);

/// A run of this node that is part of neither a launch nor an outer run.
RunMembership place_alone(const Settings& settings, const std::vector<std::string>& command,
                          const Environment& environment);

}  // namespace jobwatt::run
