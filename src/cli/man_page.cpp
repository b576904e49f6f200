#include <fmt/format.h>

#include "base/ids.hpp"
#include "base/text.hpp"
#include "cli/manual.hpp"

namespace jobwatt::cli {
namespace {

std::string roff(std::string_view text) {
  std::string safe;
  for (const std::string_view line : split(text, '\n')) {
    safe += safe.empty() ? "\\&" : "\n\\&";
    for (const char letter : line) {
      if (letter == '\\') {
        safe += "\\e";
      } else if (letter == '-') {
        safe += "\\-";
      } else if (letter == '\'') {
        safe += "\\(aq";
      } else {
        safe += letter;
      }
    }
  }
  return safe;
}

std::string roff_entry(const Option& flag) {
  return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff("--" + flag.name),
                     roff(flag.placeholder), roff(flag.help));
}

std::string roff_section(const Command& command) {
  std::string text = fmt::format(".SS jobwatt {} [OPTIONS] {}\n{}.\n", roff(command.name),
                                 roff(command.operands), roff(command.summary));
  for (const std::string_view line : split(command.description, '\n')) {
    if (!line.empty())
      text += fmt::format("{}\n{}\n", line.starts_with(' ') ? ".br" : ".PP", roff(line));
  }
  for (const Option& option : command.options) {
    if (!option.help.empty()) text += roff_entry(option);
  }
  std::vector<std::string> settings;
  for (const SettingSpec* spec : command.offered_settings()) settings.emplace_back(spec->name);
  if (!settings.empty()) text += fmt::format(".PP\nSettings: {}.\n", roff(join(settings, ", ")));
  return text + fmt::format(".PP\n.RS\n.nf\n{}\n.fi\n.RE\n", roff(command.example));
}

}  // namespace

std::string man_page(const std::vector<Command>& commands) {
  std::string text = fmt::format(R"(.TH JOBWATT 1 "" "jobwatt {}" "User Commands"
.nh
.ad l
.SH NAME
jobwatt \- what a computing job cost in energy and resources
.SH SYNOPSIS
.B jobwatt
.I COMMAND
.RI [ OPTIONS ]
.SH DESCRIPTION
jobwatt measures any command, on one node or many, and records a run: a folder under
.IR ./jobwatt\-runs .
Every energy figure says whether it was measured or estimated, and what hardware it covers.
.I RUN
is a run's folder, its id, or a folder of runs, which means its latest.
.SH COMMANDS
)",
                                 version());
  for (const Command& command : commands) {
    if (!command.summary.empty()) text += roff_section(command);
  }
  text += R"(.SH SETTINGS
Each is a flag, a variable such as
.BR JOBWATT_WARMUP_ROUNDS ,
and a key of
.IR jobwatt.toml ,
in that order of precedence. That file is looked for in the working directory, or where
.B \-\-config
says, then in
.I ~/.config/jobwatt
and then in
.IR /etc/jobwatt .
)";
  for (const SettingSpec& spec : setting_specs()) text += roff_entry(flag_of(spec));
  return text + R"(.SH EXIT STATUS
.B run
ends as its command did, or with 125 if it refuses to start. Other commands exit with 0, 1 for a
failure, 2 for wrong usage, or 3 for a failed
.BR \-\-fail\-above .
)";
}

}  // namespace jobwatt::cli
