#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "settings/settings.hpp"

namespace jobwatt {

/// A job that is forked already and waits to hear its variables, one NAME=VALUE a line, until
/// `gate` is closed. That is how the Slurm plugin hands over a task.
struct ForkedJob {
  pid_t pid = 0;
  int gate = -1;
};

/// `jobwatt run`: measures the command, and ends this process as the command ended. Throws only
/// before the command has started.
[[noreturn]] void run_wrapped(const Settings& settings, const std::vector<std::string>& command,
                              std::optional<ForkedJob> forked = {});

}  // namespace jobwatt
