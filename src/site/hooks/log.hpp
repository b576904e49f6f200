#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/files.hpp"

// Site mode has no terminal, and Slurm drops what a script that succeeds has printed.

namespace jobwatt::site {

/// From now on, for this process and those that it forks.
void log_in(const fs::path& folder);
fs::path log_file_in(const fs::path& folder);

/// Also to whoever `listen_to_log` has named.
void log_line(std::string_view message);
/// Logs "job KEY: MESSAGE".
void log_for_job(std::string_view key, std::string_view message);
void listen_to_log(std::function<void(std::string_view)> listener);

/// Logs what `work` throws, after `subject`. False if it did.
bool attempt(std::string_view subject, const std::function<void()>& work);

}  // namespace jobwatt::site
