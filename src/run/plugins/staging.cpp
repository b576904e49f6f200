#include "run/plugins/staging.hpp"

#include <unistd.h>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "run/plugins/program.hpp"
#include "run/plugins/spool.hpp"
#include "run/plugins/trust.hpp"

namespace jobwatt::run {
namespace {

constexpr std::size_t largest_staged_bytes = 1U << 20;

/// The first phase leaves a note for the second: its problems, and a line for each that succeeded.
std::string note_name(const std::string& apid) { return "before-" + apid; }

struct StagedPlugin {
  const DataPlugin* plugin;
  TaskOutcome outcome;
};

/// Runs the plugins that have a line in `node`, adds their problems, and returns those that
/// succeeded.
std::vector<StagedPlugin> run_phase(const std::string& flag, const PluginSet& plugins,
                                    const Spool& spool, const std::string& apid,
                                    recording::NodeStaging& node, int cancel) {
  std::vector<StagedPlugin> staged;
  std::vector<Task> tasks;
  for (const DataPlugin& plugin : plugins.data) {
    if (!node.lines.contains(plugin.name)) continue;
    ProgramCall call{plugin.stage,
                     {"--apid=" + apid, flag, "--outputfile=" + spool.file_of(plugin).native(),
                      "--arg=" + plugin.arg},
                     plugin.stage_timeout};
    tasks.push_back(task_for(call, plugins));
    staged.push_back({&plugin});
  }
  node.lines.clear();
  std::vector<TaskOutcome> outcomes = run_tasks(tasks, cancel);
  for (std::size_t i = 0; i < staged.size(); ++i) {
    for (std::string& remark : problems_of(outcomes[i], "staging with " + flag, plugins)) {
      node.problems.push_back({staged[i].plugin->name, node.host, std::move(remark)});
    }
    staged[i].outcome = std::move(outcomes[i]);
  }
  std::erase_if(staged, [](const StagedPlugin& each) { return each.outcome.failure.has_value(); });
  return staged;
}

std::string staged_text(const StagedPlugin& staged, const Spool& spool) {
  const auto file = spool.find_staged(*staged.plugin);
  if (!file) {
    throw Error(fmt::format(
        "staging with --post left no file; it must write the one that --outputfile names{}, or "
        R"(one in {} whose name holds "{}" and ".APID")",
        staged.outcome.printed.empty() ? "" : " instead of printing",
        spool.file_of(*staged.plugin).parent_path().native(), staged.plugin->name));
  }
  return read_result(*file, largest_staged_bytes);
}

}  // namespace

std::vector<recording::PluginProblem> problem_for_each(const PluginSet& plugins,
                                                       const std::string& host,
                                                       const std::string& message) {
  std::vector<recording::PluginProblem> problems;
  for (const DataPlugin& plugin : plugins.data) {
    if (!plugin.is_built_in()) problems.push_back({plugin.name, host, message});
  }
  return problems;
}

std::vector<recording::PluginProblem> stage_before(const PluginSet& plugins,
                                                   const std::string& apid, const std::string& host,
                                                   int cancel) try {
  if (!plugins.stages()) return {};
  prepare_own_folder(plugins.spool);
  const Spool spool(plugins, apid);
  spool.clear();  // of a job that was killed, and has come back with the same number
  recording::NodeStaging note{.host = host};
  for (const DataPlugin& plugin : plugins.data) {
    if (!plugin.is_built_in()) note.lines.try_emplace(plugin.name);
  }
  for (const StagedPlugin& staged : run_phase("--pre", plugins, spool, apid, note, cancel)) {
    note.lines.try_emplace(staged.plugin->name);
  }
  note.host = note_name(apid);
  save_staging(plugins.spool, note);
  return note.problems;
} catch (const std::exception& error) {
  return problem_for_each(plugins, host, error.what());
}

recording::NodeStaging stage_after(const PluginSet& plugins, const std::string& apid,
                                   const std::string& host, int cancel) try {
  if (!plugins.stages()) return {.host = host};
  prepare_own_folder(plugins.spool);
  const fs::path note = recording::staging_path(plugins.spool, note_name(apid));
  std::optional<recording::NodeStaging> node = recording::read_staging(note);
  // Without a first reading, the second would pass for the job's own.
  if (!node) throw Error("staging with --pre did not happen here, so --post is left out");
  node->host = host;
  const Spool spool(plugins, apid);
  for (const StagedPlugin& staged : run_phase("--post", plugins, spool, apid, *node, cancel)) {
    try {
      node->lines.emplace(staged.plugin->name, staged_text(staged, spool));
    } catch (const Error& error) {
      node->problems.push_back({staged.plugin->name, host, error.what()});
    }
  }
  spool.clear();
  ::unlink(note.c_str());
  return std::move(*node);
} catch (const std::exception& error) {
  return {.host = host, .problems = problem_for_each(plugins, host, error.what())};
}

}  // namespace jobwatt::run
