#include "views/top/top.hpp"

#include <fmt/format.h>

#include "base/units.hpp"
#include "cli/command.hpp"

namespace jobwatt::cli {
namespace {

int watch_in_top(const Invocation& invocation) {
  const std::optional<Nanos> period = parse_duration(invocation.option("every", "1s"));
  if (period.value_or(0s) < 100ms) {
    throw UsageError(fmt::format(R"(--every cannot be "{}"; it takes 100ms or more, with a unit)",
                                 invocation.option("every")));
  }
  const Settings settings = invocation.settings();
  auto source = views::live::open_run(invocation.only_operand().value_or(settings.out), settings);
  if (invocation.has("once")) {
    views::top::print_tables(*source, print);
  } else if (views::top::has_terminal()) {
    views::top::show_in_terminal(std::move(source), *period);
  } else {
    views::top::print_lines(*source, *period, print_now);
  }
  return 0;
}

}  // namespace

Command top_command() {
  return {.name = "top",
          .summary = "Watch a job's power and energy in the terminal",
          .operands = "[RUN|URL]",
          .example =
              "jobwatt top\n"
              "jobwatt top jobwatt-runs/slurm-lumi-4711.0",
          .description =
              "Without an argument, this shows the latest run, with its regions and counters. URL "
              "is the address of a \"jobwatt serve\".",
          .groups = {SettingGroup::storage},
          .settings = {"tls-ca"},
          .options = {{"every", "TIME",
                       "Time between updates, or between lines in a pipe (default: 1s)"},
                      {"once", "", "Print all tables once, and exit"}},
          .run = watch_in_top};
}

}  // namespace jobwatt::cli
