#include <algorithm>
#include <cerrno>

#include "cli/dispatch.hpp"

// This file is compiled for both programs. jobwatt hands over the commands that it lacks.
#ifdef JOBWATT_EXTRAS
#include "views/html/html_report.hpp"
#include "views/html/runs_page.hpp"
#define IN_EXTRAS(name, command) command
#else
#define IN_EXTRAS(name, command) handed_to_extras(name)
#endif

namespace jobwatt::cli {
namespace {

#ifdef JOBWATT_EXTRAS
constexpr Program this_program = Program::extras;
constexpr HtmlWriter html_writer = views::write_html_report;
constexpr RunsPageWriter runs_page_writer = views::runs_page;
#else
constexpr Program this_program = Program::core;
constexpr HtmlWriter html_writer = nullptr;
constexpr RunsPageWriter runs_page_writer = nullptr;
#endif

/// In the order of the help.
std::vector<Command> all_commands() {
  std::vector<Command> all;
  const auto add = [&all](std::string_view section, auto... commands) {
    ((all.emplace_back(std::move(commands)).section = section), ...);
  };
  // clang-format off
  add("Measure a job",
      run_command(),
      start_command(),
      stop_command(),
      mark_command(),
      IN_EXTRAS("estimate", estimate_command()));
  add("See and manage the results",
      report_command(html_writer),
      list_command(runs_page_writer),
      tag_command(),
      IN_EXTRAS("prune", prune_command()),
      metadata_command());
  add("Use less energy",
      compare_command(),
      IN_EXTRAS("tune", tune_command()));
  add("Watch a running job",
      IN_EXTRAS("top", top_command()),
      IN_EXTRAS("serve", serve_command()),
      peek_command(),
      IN_EXTRAS("control", control_command()),
      IN_EXTRAS("forward", forward_command()));
  add("Set up this machine",
      sensors_command(),
      config_command(),
      IN_EXTRAS("calibrate", calibrate_command()));
  add("Work with other tools",
      IN_EXTRAS("export", export_command()),
      IN_EXTRAS("import", import_command()),
      IN_EXTRAS("merge-trace", merge_trace_command()),
      IN_EXTRAS("perun", perun_command()),
      IN_EXTRAS("ear", ear_command()));
  add("Account for many jobs",
      IN_EXTRAS("acct", acct_command()),
      IN_EXTRAS("acct add", acct_add_command()),
      IN_EXTRAS("acct flush", acct_flush_command()));
  add("Measure a whole cluster, as its administrator",
      site_check_command(),
      check_plugin_command(),
      site_sweep_command(),
      site_prolog_command(),
      site_epilog_command(),
      site_finish_command());
  add("Hidden",
      watch_command(),
      attach_command(),
      series_command(),
      adopt_command());
  // clang-format on
  return all;
}

}  // namespace
}  // namespace jobwatt::cli

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if memory has run out
  std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
  // Slurm gives its scripts no arguments, so it is given links such as "site-prolog".
  if (const std::string_view name = program_invocation_short_name; name.starts_with("site-")) {
    arguments.insert(arguments.begin(), {"site", std::string(name.substr(name.find('-') + 1))});
  }
  jobwatt::cli::run_program(arguments, jobwatt::cli::all_commands(), jobwatt::cli::this_program);
}
