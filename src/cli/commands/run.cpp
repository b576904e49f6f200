#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "run/launch/attached_run.hpp"
#include "run/launch/wrapper.hpp"

namespace jobwatt::cli {
namespace {

pid_t chosen_pid(const Invocation& invocation) {
  const std::string text = invocation.option("pid");
  const auto pid = parse_integer<pid_t>(text);
  if (!pid || *pid <= 0) {
    throw UsageError(fmt::format(
        R"(--pid cannot be "{}"; it takes the id of one process, as ps shows it, and measures its )"
        "descendants too",
        printable(join(invocation.values("pid"), " "))));
  }
  if (!invocation.operands.empty()) {
    throw UsageError(fmt::format(
        R"(--pid measures one process that is running already, so it takes no command such as "{}")",
        printable(invocation.operands.front())));
  }
  return *pid;
}

}  // namespace

Command run_command() {
  using enum SettingGroup;
  return {
      .name = "run",
      .summary = "Run a command and measure its energy",
      .operands = "-- COMMAND...",
      .example =
          "jobwatt run -- ./solver input.dat\n"
          "jobwatt run --name solver --rounds 5 -- ./solver input.dat\n"
          "srun jobwatt run -- ./mpi_app\n"
          "jobwatt run --pid 52113",
      .description =
          "jobwatt prints a summary on standard error when the command ends, and saves the run "
          "for \"jobwatt report\". The command's input, output and exit status are unchanged.",
      .common = {"name", "tag", "rounds", "profile", "country", "run-id", "out", "quiet", "pid"},
      .groups = {storage, run, sensors, estimate, factors, plugins},
      .options =
          {{.name = "pid",
            .placeholder = "PID",
            .help = "Measure a process that is already running, until it ends or you press Ctrl-C",
            .repeats = true}},
      .takes_command = true,
      .wraps = true,
      .run = [](const Invocation& invocation) -> int {
        if (invocation.has("pid")) {
          run::measure_process(invocation.settings(), chosen_pid(invocation));
          return 0;
        }
        if (invocation.operands.empty()) throw UsageError("name a command: jobwatt run -- ./app");
        run::run_wrapped(invocation.settings(), invocation.operands);
      }};
}

}  // namespace jobwatt::cli
