#pragma once

#include <string>
#include <vector>

#include "run/plugins/plugin_set.hpp"
#include "run/plugins/records.hpp"

// The outputs that are built in. Each is the body of a task: it may block, may change the process's
// user permanently, and throws Error.

namespace jobwatt::run {

/// Why root or a site must not write this log. Unlike the functions below, it has no side effects.
std::optional<std::string> why_unfit_for_a_log(const fs::path& file, PluginOwner owner);

void append_to_log(const fs::path& file, const std::vector<std::string>& records,
                   PluginOwner owner);

void send_to_syslog(const fs::path& socket, const std::vector<std::string>& records);

/// Only if the job's user has opted in, and only with that user's privileges.
void write_for_user(const JobIdentity& job, const std::string& arg,
                    const std::vector<std::string>& records, PluginOwner owner);

}  // namespace jobwatt::run
