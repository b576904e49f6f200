#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "run/launch/wrapper.hpp"

namespace jobwatt::run {

/// Measures a task that the Slurm plugin has forked. The task runs even if `options` are wrong or
/// measuring fails.
[[noreturn]] void adopt_task(const ForkedJob& task, std::string_view options,
                             const std::vector<std::string>& command);

}  // namespace jobwatt::run
