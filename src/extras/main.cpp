#include <algorithm>

#include "cli/dispatch.hpp"
#include "extras/commands.hpp"
#include "formats/html/html_report.hpp"

namespace jobwatt {
namespace {

std::vector<Command> all_commands() {
  std::vector<Command> commands = core_commands();
  *std::ranges::find(commands, "report", &Command::name) = report_command(write_html_report);
  commands.push_back(control_command());
  commands.push_back(export_command());
  commands.push_back(merge_trace_command());
  commands.push_back(import_command());
  commands.insert(commands.end(), {acct_command(), acct_add_command(), acct_flush_command()});
  commands.push_back(ear_command());
  commands.push_back(serve_command());
  commands.push_back(forward_command());
  commands.push_back(perun_command());
  return commands;
}

}  // namespace
}  // namespace jobwatt

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if memory has run out
  jobwatt::run_program({argv + 1, argv + argc}, jobwatt::all_commands(), jobwatt::Program::extras);
}
