#include "base/error.hpp"
#include "cli/command.hpp"
#include "run/launch/wrapper.hpp"

namespace jobwatt::cli {

Command run_command() {
  using enum SettingGroup;
  return {.name = "run",
          .summary = "Run a command and measure its energy",
          .operands = "-- COMMAND...",
          .example =
              "jobwatt run -- ./solver input.dat\n"
              "jobwatt run --name solver --rounds 5 -- ./solver input.dat\n"
              "srun jobwatt run -- ./mpi_app",
          .description =
              "jobwatt prints a summary on standard error when the command ends, and saves the run "
              "for \"jobwatt report\". The command's input, output and exit status are unchanged.",
          .common = {"name", "tag", "rounds", "profile", "country", "run-id", "out", "quiet"},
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
