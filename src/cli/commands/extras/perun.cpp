#include "cli/command.hpp"
#include "compat/perun/command/commands.hpp"

namespace jobwatt::cli {

Command perun_command() {
  return {.name = "perun",
          .summary = "perun's command line: monitor, sensors, export, showconf, metadata",
          .has_own_syntax = true,
          .run = [](const Invocation& invocation) {
            const std::vector<std::string>& all = invocation.arguments;
            return compat::perun::run_command_line({all.begin() + 1, all.end()}, print_now);
          }};
}

}  // namespace jobwatt::cli
