#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "settings/loading.hpp"

namespace jobwatt::analysis {
struct Facility;
struct RunSummary;
}  // namespace jobwatt::analysis

namespace jobwatt::views::list {
struct Listing;
}  // namespace jobwatt::views::list

namespace jobwatt::cli {

/// A flag of one command that is no setting.
struct Option {
  std::string name;
  std::string placeholder;  ///< Empty for a flag that takes no value.
  std::string help;         ///< Empty to hide it.
  std::vector<std::string> choices;
  bool repeats = false;  ///< `Invocation::values` has each of its values.
};

/// As the help shows it: for a switch, the form that changes the default.
Option flag_of(const SettingSpec& spec);

/// A command line, taken apart.
struct Invocation {
  std::vector<std::string> arguments;  ///< All, the command's name first.
  std::vector<std::string> operands;
  std::map<std::string, std::string> options;
  SettingInputs inputs;

  bool has(const std::string& option) const { return options.contains(option); }
  std::string option(const std::string& name, const std::string& otherwise = {}) const {
    return has(name) ? options.at(name) : otherwise;
  }
  std::vector<std::string> values(const std::string& name) const;
  // These throw UsageError.
  std::optional<std::string> only_operand() const;
  std::optional<Nanos> duration(const std::string& name) const;
  Settings settings() const;
  /// The sum of the runs that the operands and --job name; by default the latest. Throws Error.
  analysis::RunSummary chosen_runs(const Settings& settings) const;
};

/// A subcommand. Each is one file, which only declares its arguments and calls the layers below.
struct Command {
  std::string name;      ///< One word or two.
  std::string summary;   ///< Of at most 59 columns, to fit the list. Empty to hide it.
  std::string operands;  ///< As the usage line shows them; empty if it takes none.
  std::string example;   ///< Lines of a shell script, of at most 78 columns.
  /// Each line is a paragraph, or is shown as it is if it starts with a blank.
  std::string description;
  std::vector<std::string> common;  ///< The flags that its help shows first, if it has many.
  std::vector<SettingGroup> groups;
  std::vector<std::string> settings;  ///< Single ones, beside whole groups.
  std::vector<Option> options;
  /// Its operands are a command line.
  bool takes_command = false;
  /// It ends as that command does, so its own failures must not look like the command's.
  bool wraps = false;
  /// A scheduler runs it, and would take a node out of service if it failed.
  bool is_hook = false;
  /// It has the command line of another tool, and takes `arguments` apart by itself.
  bool has_own_syntax = false;
  std::function<int(const Invocation&)> run;
  std::string_view section;  ///< The task under which the help lists it; main.cpp sets it.

  std::vector<const SettingSpec*> offered_settings() const;
};

/// To standard output. Throws Error, so that a full disk does not pass for a whole report.
void print(std::string_view text);
/// The same at once, for a reader that is waiting.
void print_now(std::string_view text);

Command run_command();
Command start_command();
Command stop_command();
Command mark_command();
Command watch_command();
Command adopt_command();
/// HTML is written by jobwatt-extras alone, which passes the means.
using HtmlWriter = void (*)(const analysis::RunSummary&, const analysis::Facility&, bool all,
                            const std::function<void(std::string_view)>&);
Command report_command(HtmlWriter write_html);
Command compare_command();
Command peek_command();
Command attach_command();
Command series_command();
using RunsPageWriter = std::string (*)(const views::list::Listing&);
Command list_command(RunsPageWriter runs_page);
Command tag_command();
Command prune_command();
Command tune_command();
Command sensors_command();
Command config_command();
Command metadata_command();
Command check_plugin_command();
Command site_prolog_command();
Command site_epilog_command();
Command site_finish_command();
Command site_sweep_command();
Command site_check_command();
Command estimate_command();
Command calibrate_command();
Command export_command();
Command import_command();
Command merge_trace_command();
Command top_command();
Command serve_command();
Command forward_command();
Command control_command();
Command acct_command();
Command acct_add_command();
Command acct_flush_command();
Command ear_command();
Command perun_command();

}  // namespace jobwatt::cli
