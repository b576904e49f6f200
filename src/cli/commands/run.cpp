#include "base/error.hpp"
#include "cli/command.hpp"
#include "run/launch/wrapper.hpp"

namespace jobwatt::cli {

Command run_command() {
  using enum SettingGroup;
  return {.name = "run",
          .summary = "Run a command and measure it",
          .operands = "-- COMMAND...",
          .example = "jobwatt run --name solver --rounds 5 -- ./solver input.dat",
          .groups = {storage, run, sensors, estimate, factors, plugins},
          .takes_command = true,
          .wraps = true,
          .run = [](const Invocation& invocation) -> int {
            if (invocation.operands.empty())
              throw UsageError("name a command: jobwatt run -- ./app");
            run::run_wrapped(invocation.settings(), invocation.operands);
          }};
}

}  // namespace jobwatt::cli
