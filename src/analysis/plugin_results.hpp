#pragma once

#include "analysis/run_summary.hpp"

namespace jobwatt::analysis {

/// Adds what plugins left in one of the run's folders, and a warning for each thing that failed.
void add_plugin_results(const fs::path& folder, RunSummary& run);
void add_plugin_results(recording::PluginResults results, RunSummary& run);

}  // namespace jobwatt::analysis
