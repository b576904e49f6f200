#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "run/plugins/plugin_set.hpp"

namespace jobwatt::run {

struct CheckRequest {
  /// Names of plugins that are declared, or a staging program and its post-processing one.
  std::vector<std::string> operands;
  std::string name;            ///< For programs; by default from the first one's file.
  std::string output_program;  ///< To be given the results.
  std::string arg;
  PluginOwner owner = PluginOwner::user;
};

/// Runs plugins through all phases, in private folders, as if for a job on two nodes. A declared
/// output runs only if it is named, since it writes to the real thing. False if anything was wrong.
/// Throws UsageError.
bool check_plugins(const CheckRequest& request, Settings settings,
                   const std::function<void(std::string_view)>& print);

}  // namespace jobwatt::run
