#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "settings/settings.hpp"

namespace jobwatt::run::tune {

/// In the run's folder, with all that the command printed.
inline constexpr const char* trial_log = "output.log";

/// Measures the command as `jobwatt run` does, and leaves no process of it behind. An empty
/// variable is unset. Returns whether the command had to be stopped. If this process is told to
/// end, it stops the command and ends. Throws Error.
bool run_trial_process(Settings settings, const std::vector<std::string>& command,
                       const std::map<std::string, std::string>& variables,
                       std::optional<double> limit_s);

}  // namespace jobwatt::run::tune
