#include "cli/command.hpp"
#include "compat/perun/command/commands.hpp"

namespace jobwatt::cli {

Command perun_command() {
  return {.name = "perun",
          .summary = "Use perun's command line, settings and files",
          .operands = "COMMAND",
          .example = "jobwatt perun monitor --rounds 3 -f csv train.py",
          .description =
              "COMMAND is monitor, sensors, export, showconf or metadata, with the options that "
              "perun gives it. \"jobwatt perun COMMAND --help\" lists them.",
          .has_own_syntax = true,
          .run = [](const Invocation& invocation) {
            const std::vector<std::string>& all = invocation.arguments;
            return compat::perun::run_command_line({all.begin() + 1, all.end()}, print_now);
          }};
}

}  // namespace jobwatt::cli
