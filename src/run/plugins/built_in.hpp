#pragma once

#include <string>
#include <vector>

#include "analysis/run_summary.hpp"

namespace jobwatt::run {

/// For a problem that belongs to no one node.
void add_problem(recording::PluginResult& result, const std::string& message);

/// The names of the data plugins that are computed from a recording.
std::vector<std::string> built_in_plugins();

/// `arg` has words such as "json-dict" and "xpacct". With `as_json` each line is a JSON object,
/// whatever they say.
recording::PluginResult built_in_result(const std::string& name, const std::string& arg,
                                        const analysis::RunSummary& run, bool as_json = false);

/// The nodes that the run should have beyond `present`, by name as far as names are known.
std::vector<std::string> nodes_lacking(const analysis::RunSummary& run,
                                       const std::vector<std::string>& present);

}  // namespace jobwatt::run
