#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "run/launch/adoption.hpp"

namespace jobwatt::cli {

/// Hidden: the Slurm plugin executes it as the parent of a task.
Command adopt_command() {
  return {.name = "adopt",
          .operands = "-- COMMAND...",
          .options = {{"task", "PID"}, {"gate", "FD"}, {"options", "TEXT"}},
          .takes_command = true,
          .wraps = true,
          .run = [](const Invocation& invocation) -> int {
            const auto task = parse_integer<pid_t>(invocation.option("task"));
            const auto gate = parse_integer<int>(invocation.option("gate"));
            if (!(task > 0) || !gate || invocation.operands.empty()) {
              throw UsageError(R"("jobwatt adopt" is started by the Slurm plugin, not by hand)");
            }
            run::adopt_task({*task, *gate}, invocation.option("options"), invocation.operands);
          }};
}

}  // namespace jobwatt::cli
