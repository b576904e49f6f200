#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "run/plugins/built_in.hpp"
#include "run/plugins/conclusion.hpp"
#include "run/plugins/program.hpp"

namespace jobwatt::run {
namespace {

constexpr std::size_t largest_summary_bytes = 16U << 20;
// When a plugin fails on ten thousand nodes, it is for one reason.
constexpr std::size_t most_problems = 8;

/// A result whose output is the nodes' lines.
recording::PluginResult gathered(const DataPlugin& plugin, const analysis::RunSummary& run,
                                 const std::vector<recording::NodeStaging>& stagings) {
  recording::PluginResult result{.name = plugin.name};
  std::vector<std::string> hosts;
  std::vector<std::string> lines;
  std::size_t problems = 0;
  for (const recording::NodeStaging& node : stagings) {
    for (const recording::PluginProblem& problem : node.problems) {
      if (problem.plugin == plugin.name && ++problems <= most_problems) {
        result.problems.push_back(problem.text());
      }
    }
    if (!node.lines.contains(plugin.name)) continue;
    hosts.push_back(node.host);
    std::ranges::replace(lines.emplace_back(node.lines.at(plugin.name)), '\n', ' ');
  }
  const auto report_error = [&](const std::string& message) {
    result.problems.push_back(recording::PluginProblem{plugin.name, "", message}.text());
  };
  if (problems > most_problems) report_error(count_of(problems - most_problems, "more problem"));
  if (lines.empty() && problems == 0) report_error("no node has staged anything");
  if (!lines.empty()) result.output = join(lines, "\n");
  result.nodes = static_cast<int>(hosts.size());
  result.missing_nodes = nodes_lacking(run, hosts);
  return result;
}

struct Pending {
  recording::PluginResult* result;
  fs::path summary;
};

void take_summary(const Pending& pending, const TaskOutcome& outcome, const PluginSet& plugins) {
  std::vector<std::string> remarks = remarks_on(outcome, "post-processing", plugins);
  try {
    if (!outcome.failure && ::access(pending.summary.c_str(), F_OK) != 0) {
      throw Error(fmt::format(
          "post-processing left no file; it must write the one that --outputfile names{}",
          outcome.printed.empty() ? "" : " instead of printing"));
    }
    if (!outcome.failure)
      pending.result->output = read_result(pending.summary, largest_summary_bytes);
  } catch (const Error& error) {
    remarks.emplace_back(error.what());
  }
  for (std::string& remark : remarks) {
    pending.result->problems.push_back(
        recording::PluginProblem{pending.result->name, "", std::move(remark)}.text());
  }
}

}  // namespace

std::vector<recording::PluginResult> post_process(
    const PluginSet& plugins, const JobIdentity& job, const analysis::RunSummary& run,
    const std::vector<recording::NodeStaging>& stagings, int cancel) {
  const std::string apid = job.made_safe().apid;
  std::vector<recording::PluginResult> results;
  results.reserve(plugins.data.size());  // `pending` points into it
  std::optional<GatherFolder> folder;
  std::vector<Pending> pending;
  std::vector<Task> tasks;
  for (const DataPlugin& plugin : plugins.data) {
    recording::PluginResult& result =
        results.emplace_back(plugin.is_built_in() ? built_in_result(plugin.name, plugin.arg, run)
                                                  : gathered(plugin, run, stagings));
    if (plugin.is_built_in() || !result.output) continue;
    const std::string lines = *result.output + '\n';
    if (!plugin.post.empty()) result.output.reset();
    try {
      if (!folder) folder.emplace(plugins, run);
      const fs::path input = folder->fresh(plugin.name + '.' + apid);
      replace_file(input, lines);
      if (plugin.post.empty()) continue;
      // This is also the default of Cray's sample, for a plugin that ignores --outputfile.
      pending.push_back({&result, folder->fresh(input.filename().native() + ".out")});
      tasks.push_back(task_for({plugin.post,
                                {"--apid=" + apid, "--inputfile=" + input.native(),
                                 "--outputfile=" + pending.back().summary.native()},
                                plugin.post_timeout},
                               plugins));
    } catch (const Error& error) {
      result.problems.push_back(recording::PluginProblem{plugin.name, "", error.what()}.text());
    }
  }
  const std::vector<TaskOutcome> outcomes = run_tasks(tasks, cancel);
  for (std::size_t i = 0; i < pending.size(); ++i) take_summary(pending[i], outcomes[i], plugins);
  return results;
}

}  // namespace jobwatt::run
