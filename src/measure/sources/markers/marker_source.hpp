#pragma once

#include <string>

#include "base/environment.hpp"
#include "base/files.hpp"

namespace jobwatt::measure {

/// A path in `socket_dir` if that can be one, or else "@NAME".
std::string marker_address(const std::string& name, const fs::path& socket_dir);

/// For `jobwatt start`, in a Slurm job or else in this shell.
std::string session_marker_address(const Environment& environment, pid_t shell);

/// The key of the execution that gave a process this environment; empty if none did.
std::string marked_execution(const Environment& environment);

/// What a job needs in its environment, so that it also reaches the inside of a container.
Environment marker_variables(const std::string& execution, const std::string& address);

/// For "jobwatt mark". Outside a run, or if the sampler is gone, it does nothing.
void send_shell_mark(bool begins, const std::string& region);

}  // namespace jobwatt::measure
