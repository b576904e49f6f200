#pragma once

#include <string>

#include "base/slurm.hpp"
#include "run/plugins/plugin_set.hpp"
#include "settings/loading.hpp"

namespace jobwatt::site {

inline bool is_user_output(const run::OutputPlugin& output) {
  return output.program.empty() && output.name == "user";
}

/// Where site mode gathers the nodes' files, as anyone's settings say it.
fs::path gather_dir_of(const Settings& settings);

/// An installation, as one of its machines sees it.
struct Site {
  /// From the flags and the site's own file alone; `inputs.environment` only says where slurm.conf
  /// is and what Slurm calls this node. Throws UsageError.
  explicit Site(const SettingInputs& inputs);

  fs::path config;
  Settings settings;
  SlurmConf slurm;
  run::PluginSet plugins;
  std::string plugin_problem;  ///< Why there are no plugins. Jobs are accounted for all the same.
  Nanos hook_limit{};          ///< How long the scheduler may be kept waiting.
  std::string node;
  std::string gather_user;
  fs::path gather_dir;

  /// It is on this node, only root can enter it, and it has a folder for each job.
  fs::path spool() const { return plugins.spool / "jobwatt"; }
  /// Only root can enter these. They hold a socket for each job, and those between our processes.
  fs::path job_sockets() const { return fs::path(settings.site_dir) / "jobs"; }
  fs::path private_sockets() const { return fs::path(settings.site_dir) / "private"; }

  /// Makes those folders. Throws Error.
  void prepare_node() const;
  /// The longest that the plugins of one phase on a node can take; 0 if there are none.
  Nanos staging_time() const;
  /// Whether `finish` runs here. Without Slurm it may run anywhere.
  bool is_controller() const;
  bool writes_for_users() const;
};

}  // namespace jobwatt::site
