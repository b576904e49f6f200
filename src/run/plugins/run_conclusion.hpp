#pragma once

#include <optional>

#include "run/plugins/plugin_set.hpp"
#include "run/plugins/staged_nodes.hpp"

namespace jobwatt::run {

/// A node's part in the last three phases of a user's run. The leading node goes through them; if
/// the job is still running elsewhere it leaves the outputs to the node that ends last.
struct PostProcessor {
  bool leads = false;
  bool stands_in = false;  ///< It does so instead, if the leading node is lost.
  bool has_peers = false;  ///< The other nodes can take over: they are ranks, and not agents.
  bool hurries = false;    ///< The job has failed, and its launcher waits for us to end the others.
  int cancel = -1;
};

struct Conclusion {
  recording::PluginResults results;
  std::string unsaved_because;
};

/// Nothing if it is another node's to do.
std::optional<Conclusion> conclude_run(const PluginSet& plugins, const fs::path& folder,
                                       StagedNodes& arrivals, const PostProcessor& node);

}  // namespace jobwatt::run
