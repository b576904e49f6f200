#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"

namespace jobwatt::run {

/// Work that may hang, crash, flood its output or leave children.
struct Task {
  std::function<void()> body;  ///< Runs in a process of its own. It may exec, or throw Error.
  Nanos timeout{};             ///< 0 for no limit.
};

struct TaskOutcome {
  /// Why it did not succeed, to follow its name: "crashed with signal 11 (segmentation fault)".
  std::optional<std::string> failure;
  bool left_children = false;
  std::string printed;  ///< The end of its standard output and error.
};

/// Runs all at the same time, each as a Subprocess. When `cancel` is a descriptor and becomes
/// readable, they are ended at once.
std::vector<TaskOutcome> run_tasks(const std::vector<Task>& tasks, int cancel);

}  // namespace jobwatt::run
