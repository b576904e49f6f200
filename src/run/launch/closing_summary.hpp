#pragma once

#include <functional>

#include "analysis/load_runs.hpp"
#include "settings/settings.hpp"

namespace jobwatt::run {

/// Prints a run's summary on standard error, after waiting up to 2 s for other ranks and nodes
/// for as long as `keep_waiting` allows. If the file system hangs it gives up, and leaves a thread
/// behind: the process must then end with _exit().
void print_closing_summary(const fs::path& folder, const analysis::LoadOptions& options,
                           const Settings& settings, const std::function<bool()>& keep_waiting);

}  // namespace jobwatt::run
