#pragma once

#include <string>
#include <vector>

#include "run/plugins/plugin_set.hpp"
#include "run/plugins/tasks.hpp"

namespace jobwatt::run {

/// One run of one of a plugin's programs.
struct ProgramCall {
  fs::path program;
  std::vector<std::string> arguments;
  Nanos timeout{};
  /// An output plugin may append to a log of any size; what others write is bounded.
  bool is_output = false;
};

/// It passes the call's --timeout too.
Task task_for(const ProgramCall& call, const PluginSet& plugins);

/// What to report of a task, each as a sentence about `subject`. A success may have some too.
std::vector<std::string> problems_of(const TaskOutcome& outcome, std::string_view subject,
                                     const PluginSet& plugins);

/// The result that a program left in a file. Throws Error if it is not this user's plain file, or
/// is longer than `limit`.
std::string read_result(const fs::path& file, std::size_t limit);

}  // namespace jobwatt::run
