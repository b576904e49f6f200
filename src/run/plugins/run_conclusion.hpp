#pragma once

#include <optional>
#include <string>

#include "recording/header.hpp"
#include "recording/plugin_files.hpp"
#include "run/plugins/plugin_set.hpp"

namespace jobwatt::run {

/// A node's part in the last three phases of a user's run. The leading node goes through them; if
/// the job is still running elsewhere it leaves the outputs to the node that ends last.
struct PostProcessor {
  std::string host;
  /// What it staged, which may not have reached the run's folder.
  std::optional<recording::NodeStaging> staging;
  bool leads = false;
  bool stands_in = false;  ///< It takes over if the leading node is lost.
  bool has_peers = false;  ///< The other nodes can take over: they are ranks, and not agents.
  bool must_end_soon =
      false;  ///< The job has failed, and its launcher waits for us to end the others.
  int cancel = -1;
};

struct Conclusion {
  recording::PluginResults results;
  std::string unsaved_because;
};

/// Nothing if it is another node's to do.
std::optional<Conclusion> conclude_run(const PluginSet& plugins, const fs::path& folder,
                                       const recording::RunInfo& run, const PostProcessor& node);

}  // namespace jobwatt::run
