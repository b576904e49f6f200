#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "recording/events.hpp"
#include "settings/settings.hpp"

namespace jobwatt::run {

/// A job that is forked already and reads its variables, one NAME=VALUE a line, until `gate` is
/// closed. That is how the Slurm plugin hands over a task.
struct ForkedJob {
  pid_t pid = 0;
  int gate = -1;
};

class Measurement;

/// For a command that is built on `jobwatt run`. Either may be empty.
struct WrapperHooks {
  std::function<void(const Measurement&)> before_job;  ///< Once the node has been read.
  std::function<void(const Measurement&, const recording::ExecutionEnd&)> after_run;
};

/// `jobwatt run`: measures the command, and ends this process as the command ended. Throws only
/// before the command has started.
[[noreturn]] void run_wrapped(const Settings& settings, const std::vector<std::string>& command,
                              std::optional<ForkedJob> forked = {}, const WrapperHooks& hooks = {});

}  // namespace jobwatt::run
