#pragma once

#include "base/files.hpp"
#include "settings/settings.hpp"

// `jobwatt start` and `stop`: a run with no command, for scripts that others generate. A helper
// stands in for the wrapper between the two, and ends by itself when the job does.

namespace jobwatt::run {

/// Returns once every node has been read. Throws Error.
void start_session(const Settings& settings);

/// Ends the session of this job, or of this shell, and prints its summary. Throws Error.
void stop_session(const Settings& settings);

/// The run that this process is part of, under `jobwatt run` or after `jobwatt start`.
std::optional<fs::path> current_run_folder(const Settings& settings);

}  // namespace jobwatt::run
