#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "run/launch/wrapper.hpp"

namespace jobwatt::run {

/// Measures a task that the Slurm plugin has forked. Nothing that is wrong with `options` or with
/// us keeps the task from running.
[[noreturn]] void adopt_task(const ForkedJob& task, std::string_view options,
                             const std::vector<std::string>& command);

}  // namespace jobwatt::run
