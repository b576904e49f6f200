#include "run/plugins/check.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "run/plugins/post_processing.hpp"
#include "run/plugins/spool.hpp"
#include "run/plugins/staging.hpp"
#include "run/plugins/trust.hpp"
#include "settings/plugin_tables.hpp"

namespace jobwatt::run {
namespace {

/// "disk" for disk_stage.py, and for disk/stage.
std::string name_from(const fs::path& program) {
  std::string name = program.stem();
  if (name == "stage") name = program.parent_path().filename();
  if (name.ends_with("_stage") || name.ends_with("-stage")) name.resize(name.size() - 6);
  std::ranges::replace(name, '.', '_');
  return to_identifier(name);
}

PluginSet chosen_plugins(const CheckRequest& request, Settings settings) {
  const std::vector<std::string>& operands = request.operands;
  for (auto& [name, origin] : settings.origins) origin.site_wide = false;
  for (PluginDeclaration& plugin : settings.plugins) plugin.origin.site_wide = false;
  std::set<std::string> wanted(operands.begin(), operands.end());
  const auto declare = [&](PluginDeclaration plugin) {
    plugin.arg = request.arg;
    plugin.origin.place = "the command line";
    wanted.insert(plugin.name);
    settings.plugins.push_back(std::move(plugin));
  };
  std::error_code absent;
  if (!operands.empty() &&
      (contains(operands[0], "/") || fs::is_regular_file(operands[0], absent))) {
    if (operands.size() > 2) throw UsageError("a plugin has two programs: STAGE and POST");
    const std::string stage = path_from({}, operands[0]);
    wanted.clear();
    declare({.name = request.name.empty() ? name_from(stage) : request.name,
             .program = stage,
             .post = operands.size() > 1 ? path_from({}, operands[1]) : ""});
  }
  if (!request.output_program.empty()) {
    declare({.name = name_from(request.output_program),
             .is_output = true,
             .program = path_from({}, request.output_program)});
  }

  PluginSet plugins = load_plugins(settings, request.owner);
  std::erase_if(plugins.outputs,
                [&](const OutputPlugin& each) { return !wanted.contains(each.name); });
  if (!wanted.empty()) {
    std::erase_if(plugins.data,
                  [&](const DataPlugin& each) { return !wanted.contains(each.name); });
  }
  for (const DataPlugin& plugin : plugins.data) wanted.erase(plugin.name);
  for (const OutputPlugin& plugin : plugins.outputs) wanted.erase(plugin.name);
  if (!wanted.empty()) {
    throw UsageError(
        fmt::format(R"("{}" is neither a program nor a plugin that is enabled)", *wanted.begin()));
  }
  if (plugins.empty()) {
    throw UsageError(
        "name a plugin's programs, or the file that declares it with --rur-conf or --config");
  }
  return plugins;
}

std::string_view hint_for(std::string_view problem) {
  if (contains(problem, "SyntaxError"))
    return "if it is Python 2, port it: rur_plugins needs Python 3";
  if (contains(problem, "ModuleNotFoundError"))
    return "choose a Python that has the module with --plugin-python";
  if (contains(problem, "Permission denied") && contains(problem, default_site_spool)) {
    return "only root can write there; write the file that --outputfile names";
  }
  if (contains(problem, "at its timeout"))
    return "it must end within the seconds that --timeout gives it";
  if (contains(problem, "left processes")) return "it must wait for all that it starts";
  if (contains(problem, "staging with") && contains(problem, "exited with")) {
    return "it must accept --apid=, --timeout=, --pre or --post, --outputfile= and --arg=, and "
           "exit with 0";
  }
  if (contains(problem, "post-processing exited with")) {
    return "it must accept --apid=, --timeout=, --inputfile= and --outputfile=, and exit with 0";
  }
  return "";
}

class Check {
 public:
  Check(PluginSet plugins, const std::function<void(std::string_view)>& print)
      : plugins_(std::move(plugins)), print_(print), folder_(temporary_folder(plugins_.owner)) {
    plugins_.spool = folder_.path() / "spool";
    plugins_.gather_dir = folder_.path() / "gather";
    plugins_.quotes_in_full = true;
  }

  bool run() {
    std::vector<recording::PluginResult> results;
    for (const DataPlugin& plugin : plugins_.data) {
      print_(fmt::format("plugin {}\n", plugin.name));
      if (plugin.is_built_in()) say("ok", "it is built in");
      if (auto result = plugin.is_built_in() ? std::nullopt : check(plugin))
        results.push_back(std::move(*result));
    }
    if (results.empty()) results.push_back({.name = "check", .output = "['checked', 1]"});
    for (const OutputPlugin& output : plugins_.outputs) check(output, results);
    return has_passed_;
  }

 private:
  void say(std::string_view verdict, std::string_view text) {
    for (const std::string_view line : split(text, '\n')) {
      print_(fmt::format("  {:<7}{}\n", std::exchange(verdict, ""), printable(line)));
    }
  }

  /// Prints the verdict on a step. False if it had problems.
  bool report_step(const std::string& step, const std::vector<std::string>& problems) {
    const Instant began = std::exchange(last_step_, BootClock::now());
    if (problems.empty()) say("ok", step + ", " + format_seconds(to_seconds(last_step_ - began)));
    for (const std::string& problem : problems) {
      say("WRONG", problem);
      say("", hint_for(problem));
      has_passed_ = false;
    }
    return problems.empty();
  }

  static std::vector<std::string> messages_of(
      const std::vector<recording::PluginProblem>& problems) {
    std::vector<std::string> messages(problems.size());
    std::ranges::transform(problems, messages.begin(), &recording::PluginProblem::message);
    return messages;
  }

  void advise_site(const fs::path& program) {
    if (program.empty() || geteuid() == 0 || plugins_.owner == PluginOwner::site) return;
    if (const auto reason = why_not_root_controlled(program)) {
      say("note",
          fmt::format("a site would not run {}, because {}", program.filename().native(), *reason));
    }
  }

  std::optional<recording::PluginResult> check(const DataPlugin& plugin) {
    PluginSet alone = plugins_;
    alone.data = {plugin};
    last_step_ = BootClock::now();
    const bool began =
        report_step("staging with --pre", messages_of(stage_before(alone, job_.apid, "")));
    if (!began) return std::nullopt;
    const recording::NodeStaging node = stage_after(alone, job_.apid, "");
    if (!report_step("staging with --post", messages_of(node.problems))) return std::nullopt;
    const std::string& staged = node.lines.at(plugin.name);
    say("staged", staged.empty() ? "(an empty file)" : staged.substr(0, 400));
    if (contains(staged, "\n"))
      say("note", "each node has one line, so gathering joins these with blanks");

    recording::PluginResult result = post_process(alone, job_, {}, {node, node}).front();
    for (std::string& problem : result.problems) problem.erase(0, problem.find(": ") + 2);
    if (result.problems.empty() && result.output == "") {
      result.problems.emplace_back("its summary is empty, so there would be no record");
    }
    if (plugin.post.empty()) say("note", "with no post program, the nodes' lines are its summary");
    if (!report_step("gathering two nodes and post-processing", result.problems))
      return std::nullopt;
    for (const std::string& record : record_lines(job_, {result}))
      say("record", record.substr(0, 400));
    advise_site(plugin.stage);
    advise_site(plugin.post);
    return result;
  }

  void check(const OutputPlugin& output, const std::vector<recording::PluginResult>& results) {
    print_(fmt::format("output {}\n", output.name));
    PluginSet alone = plugins_;
    alone.outputs = {output};
    last_step_ = BootClock::now();
    if (report_step("output", messages_of(write_outputs(alone, job_, {}, results))))
      advise_site(output.program);
  }

  PluginSet plugins_;
  const std::function<void(std::string_view)>& print_;
  PrivateFolder folder_;
  JobIdentity job_{
      .uid = getuid(), .apid = apid_of({.id = random_hex(16)}), .cmdname = "check-plugin"};
  Instant last_step_;
  bool has_passed_ = true;
};

}  // namespace

bool check_plugins(const CheckRequest& request, Settings settings,
                   const std::function<void(std::string_view)>& print) {
  return Check(chosen_plugins(request, std::move(settings)), print).run();
}

}  // namespace jobwatt::run
