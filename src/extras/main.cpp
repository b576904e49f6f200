#include <algorithm>

#include "cli/dispatch.hpp"
#include "extras/commands.hpp"
#include "formats/html/html_report.hpp"

namespace jobwatt {
namespace {

std::vector<Command> all_commands() {
  std::vector<Command> commands = core_commands();
  *std::ranges::find(commands, "report", &Command::name) = report_command(write_html_report);
  commands.insert(commands.end(),
                  {export_command(), import_command(), merge_trace_command(), top_command(),
                   serve_command(), forward_command(), control_command(), acct_command(),
                   acct_add_command(), acct_flush_command(), ear_command(), perun_command()});
  return commands;
}

}  // namespace
}  // namespace jobwatt

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if memory has run out
  jobwatt::run_program({argv + 1, argv + argc}, jobwatt::all_commands(), jobwatt::Program::extras);
}
