#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "run/plugins/built_in.hpp"
#include "run/plugins/conclusion.hpp"
#include "run/plugins/program.hpp"
#include "run/plugins/sinks.hpp"

namespace jobwatt::run {
namespace {

/// The payloads alone, since OpenPBS evaluates each line.
std::string summary_text(const recording::PluginResult& result, const PluginSet& plugins,
                         const analysis::RunSummary& run) {
  std::string output = *result.output;
  const auto plugin = std::ranges::find(plugins.data, result.name, &DataPlugin::name);
  if (plugins.use_json && plugin != plugins.data.end() && plugin->is_built_in()) {
    output = built_in_result(plugin->name, plugin->arg, run, true).output.value_or("");
  }
  std::string text;
  for (const std::string_view line : split(output, '\n')) {
    const std::string_view payload = payload_of(line, result.name);
    if (payload.empty()) continue;
    text += (plugins.use_json ? recording::as_json_object(payload) : std::string(payload)) + '\n';
  }
  return text;
}

Task built_in_task(const OutputPlugin& output, const PluginSet& plugins, const JobIdentity& job,
                   const std::vector<std::string>& records) {
  const auto write = [&] {
    if (output.name == "file") {
      append_to_log(output.arg, records, plugins.owner);
    } else if (output.name == "user") {
      write_for_user(job, output.arg, records, plugins.owner);
    } else {
      send_to_syslog(output.arg.starts_with('/') ? fs::path(output.arg) : plugins.syslog_socket,
                     records);
    }
  };
  return {write, output.timeout};
}

}  // namespace

std::vector<recording::PluginProblem> write_outputs(
    const PluginSet& plugins, const JobIdentity& job, const analysis::RunSummary& run,
    const std::vector<recording::PluginResult>& results, int cancel) {
  const JobIdentity safe = job.made_safe();
  const std::vector<std::string> records = record_lines(safe, results);
  if (records.empty()) return {};

  std::optional<GatherFolder> folder;
  std::vector<std::string> arguments{"--apid=" + safe.apid, "--jobid=" + safe.jobid,
                                     fmt::format("--uid={}", safe.uid),
                                     "--cmdname=" + safe.cmdname};
  std::string no_summaries;
  try {
    const bool needs_files =
        !std::ranges::all_of(plugins.outputs, &fs::path::empty, &OutputPlugin::program);
    if (needs_files) folder.emplace(plugins, run);
    for (const recording::PluginResult& result : results) {
      if (!needs_files || !result.output) continue;
      const fs::path file = folder->fresh(fmt::format("{}.{}.out", result.name, safe.apid));
      replace_file(file, summary_text(result, plugins, run));
      arguments.push_back("--inputfile=" + file.native());
    }
  } catch (const Error& error) {
    no_summaries = error.what();
  }

  std::vector<Task> tasks;
  for (const OutputPlugin& output : plugins.outputs) {
    if (output.program.empty()) {
      tasks.push_back(built_in_task(output, plugins, safe, records));
    } else if (!no_summaries.empty()) {
      tasks.push_back({[&] { throw Error(no_summaries); }, output.timeout});
    } else {
      ProgramCall call{output.program, arguments, output.timeout, true};
      call.arguments.push_back("--arg=" + output.arg);
      tasks.push_back(task_for(call, plugins));
    }
  }
  const std::vector<TaskOutcome> outcomes = run_tasks(tasks, cancel);
  std::vector<recording::PluginProblem> problems;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    for (std::string& remark : remarks_on(outcomes[i], "output", plugins)) {
      problems.push_back({plugins.outputs[i].name, "", std::move(remark)});
    }
  }
  return problems;
}

}  // namespace jobwatt::run
