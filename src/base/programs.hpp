#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"

// The parts of an installation find each other by relative paths, so that it can be moved.

namespace jobwatt {

/// bin/jobwatt
fs::path core_program();

/// libexec/jobwatt/jobwatt-extras, which has the commands that need large libraries. A build of the
/// measuring core alone lacks it.
fs::path extras_program();

/// libexec/jobwatt/jobwatt-profiler, which unwinds stacks. A build without libdw lacks it.
fs::path profiler_program();

/// share/jobwatt
fs::path data_folder();

/// Replaces this process. Throws Error if it cannot.
[[noreturn]] void become_program(const fs::path& program, std::vector<std::string> arguments);

}  // namespace jobwatt
