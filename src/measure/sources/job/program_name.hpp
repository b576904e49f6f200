#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace jobwatt::measure {

/// "gzip", or an interpreter with its script: "python3 train.py". `comm` is the kernel's name for
/// the process, and `arguments` each end in NUL. It holds no other argument, since that may be a
/// secret.
std::string program_name(std::string_view comm, std::string_view arguments);

/// The same for a process, as far as its arguments can still be read.
std::string program_name_of(pid_t pid, std::string_view comm);

/// Whether it is a shell, a script or a build tool, whose work is mostly that of other programs.
bool starts_programs(std::string_view command);

}  // namespace jobwatt::measure
