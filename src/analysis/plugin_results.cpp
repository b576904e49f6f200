#include "analysis/plugin_results.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/host_list.hpp"

namespace jobwatt::analysis {
namespace {

/// Summaries are free text, so those of several runs can only be put one below the other.
void append_result(recording::PluginResult& sum, const recording::PluginResult& more) {
  if (more.output) sum.output = sum.output ? *sum.output + '\n' + *more.output : *more.output;
  sum.nodes += more.nodes;
  std::ranges::copy(more.missing_nodes, std::back_inserter(sum.missing_nodes));
  std::ranges::copy(more.problems, std::back_inserter(sum.problems));
}

}  // namespace

void add_plugin_results(recording::PluginResults results, RunSummary& run) {
  for (recording::PluginResult& result : results.data) {
    for (const std::string& problem : result.problems) {
      run.warnings.push_back({"plugin-failed"_warning, "", problem});
    }
    if (result.state() == "partial") {
      run.warnings.push_back({"plugin-partial"_warning, "",
                              fmt::format("the result of plugin {} lacks {}", result.name,
                                          name_a_few(result.missing_nodes))});
    }
    const auto known = std::ranges::find(run.plugins, result.name, &recording::PluginResult::name);
    if (known == run.plugins.end()) {
      run.plugins.push_back(std::move(result));
    } else {
      append_result(*known, result);
    }
  }
  for (const recording::PluginProblem& problem : results.of_outputs) {
    run.warnings.push_back({"output-failed"_warning, "", problem.text()});
  }
}

void add_plugin_results(const fs::path& folder, RunSummary& run) try {
  add_plugin_results(recording::read_plugin_results(folder), run);
} catch (const Error& error) {
  run.warnings.push_back({"plugin-failed"_warning, "", error.what()});
}

}  // namespace jobwatt::analysis
