#include "run/plugins/post_processing.hpp"

#include <unistd.h>

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "run/plugins/built_in.hpp"
#include "run/plugins/program.hpp"
#include "run/plugins/sinks.hpp"
#include "run/plugins/spool.hpp"
#include "run/plugins/trust.hpp"

namespace jobwatt::run {
namespace {

constexpr std::size_t largest_summary_bytes = 16U << 20;
// When a plugin fails on ten thousand nodes, it is for one reason.
constexpr std::size_t most_problems = 8;

/// Where one job's gathered lines and summaries are handed to programs: in `gather_dir` or, if
/// others can write there, in a private folder.
class GatherFolder {
 public:
  /// Throws Error.
  GatherFolder(const PluginSet& plugins, const analysis::RunSummary& run)
      : path_(plugins.gather_dir), keeps_files_(plugins.keeps_files) {
    std::error_code unknown;
    if (path_.empty() && !run.folders.empty())
      path_ = fs::absolute(run.folders.front() / "plugins", unknown);
    try {
      prepare_own_folder(path_);
    } catch (const Error&) {
      const bool is_usable = ::access(path_.c_str(), W_OK) == 0 && !why_unsafe_to_write_in(path_);
      path_ = private_.emplace(is_usable ? path_ : temporary_folder(plugins.owner)).path();
    }
  }
  GatherFolder(const GatherFolder&) = delete;
  GatherFolder& operator=(const GatherFolder&) = delete;

  ~GatherFolder() {
    if (keeps_files_) return;
    for (const fs::path& file : files_) ::unlink(file.c_str());
  }

  /// A path in it at which there is nothing yet.
  fs::path fresh(const std::string& name) {
    ::unlink(files_.emplace_back(path_ / name).c_str());
    return files_.back();
  }

 private:
  fs::path path_;
  std::optional<PrivateFolder> private_;
  bool keeps_files_;
  std::vector<fs::path> files_;
};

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
  if (problems > most_problems)
    add_problem(result, count_of(problems - most_problems, "more problem"));
  if (lines.empty() && problems == 0) add_problem(result, "no node has staged anything");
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
  std::vector<std::string> remarks = problems_of(outcome, "post-processing", plugins);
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
  for (const std::string& remark : remarks) add_problem(*pending.result, remark);
}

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

std::vector<recording::PluginResult> post_process(
    const PluginSet& plugins, const JobIdentity& job, const analysis::RunSummary& run,
    const std::vector<recording::NodeStaging>& stagings, int cancel) {
  const std::string apid = job.sanitised().apid;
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
      add_problem(result, error.what());
    }
  }
  const std::vector<TaskOutcome> outcomes = run_tasks(tasks, cancel);
  for (std::size_t i = 0; i < pending.size(); ++i) take_summary(pending[i], outcomes[i], plugins);
  return results;
}

std::vector<recording::PluginProblem> write_outputs(
    const PluginSet& plugins, const JobIdentity& job, const analysis::RunSummary& run,
    const std::vector<recording::PluginResult>& results, int cancel) {
  const JobIdentity safe = job.sanitised();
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
    for (std::string& remark : problems_of(outcomes[i], "output", plugins)) {
      problems.push_back({plugins.outputs[i].name, "", std::move(remark)});
    }
  }
  return problems;
}

}  // namespace jobwatt::run
