#include "run/tune/tune.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/command.hpp"

namespace jobwatt::cli {
namespace {

run::tune::Budget budget_of(const Invocation& invocation) {
  run::tune::Budget budget;
  for (const std::string& text : invocation.values("budget")) {
    if (const auto runs = parse_integer<std::size_t>(text); runs > 0) {
      budget.runs = runs;
    } else if (const auto time = parse_duration(text); time > 0s) {
      budget.seconds = to_seconds(*time);
    } else {
      throw UsageError(fmt::format(
          R"(--budget cannot be "{}"; it takes a number of runs, or a time such as 30min)",
          printable(text)));
    }
  }
  return budget;
}

run::tune::Problem problem_of(const Invocation& invocation) {
  std::vector<run::tune::Knob> knobs;
  for (const std::string& text : invocation.values("vary"))
    knobs.push_back(run::tune::Knob::parse(text));
  const std::string slowdown = invocation.option("max-slowdown", "5%");
  if (!parse_percentage(slowdown))
    throw UsageError(fmt::format(
        R"(--max-slowdown cannot be "{}"; it takes a percentage such as 5%)", printable(slowdown)));
  const auto& goals = run::tune::goal_names;
  return {.grid = run::tune::Grid(std::move(knobs)),
          .goal = static_cast<run::tune::Goal>(
              std::ranges::find(goals, invocation.option("goal", "energy")) - goals.begin()),
          .max_slowdown = *parse_percentage(slowdown),
          .budget = budget_of(invocation)};
}

int tune(const Invocation& invocation) {
  if (invocation.operands.empty())
    throw UsageError("name a command: jobwatt tune --vary OMP_NUM_THREADS=1,2,4 -- ./app");
  const run::tune::Tuning tuning =
      find_best_setting(problem_of(invocation), invocation.settings(), invocation.operands,
                        invocation.has("restart"));
  print(invocation.option("format") == "json" ? tuning_json(tuning) : tuning_text(tuning));
  return 0;
}

}  // namespace

Command tune_command() {
  using enum SettingGroup;
  return {
      .name = "tune",
      .summary = "Find the setting at which a command uses the least energy",
      .operands = "-- COMMAND...",
      .example =
          "jobwatt tune --vary OMP_NUM_THREADS=8,4,2 -- ./app\n"
          "jobwatt tune --vary RANKS=8,4,2 -- mpirun -n {RANKS} ./app",
      .description =
          "jobwatt runs the command many times with different values, and then confirms the best "
          "setting against the baseline in fresh runs.",
      .common = {"vary", "max-slowdown", "goal", "budget"},
      .groups = {storage, sensors, estimate, factors},
      .settings = {"name", "tag", "quiet", "this-node"},
      .options =
          {{.name = "vary",
            .placeholder = "NAME=VALUES",
            .help = "Try these values, separated by commas. Each is set as the variable NAME, and "
                    "replaces {NAME} in the command. The first is the baseline",
            .repeats = true},
           {"max-slowdown", "N%",
            "How much slower than the baseline the best setting may be (default: 5%)"},
           {"goal",
            "GOAL",
            "What to minimise: energy, edp (energy-delay product) or time (default: energy)",
            {"energy", "edp", "time"}},
           {.name = "budget",
            .placeholder = "RUNS|TIME",
            .help = "Limit the search to a number of runs or a time, such as 20 or 30min",
            .repeats = true},
           {"restart", "", "Start again instead of resuming an unfinished search"},
           {"format", "FORMAT", "text or json (default: text)", {"text", "json"}}},
      .takes_command = true,
      .run = tune};
}

}  // namespace jobwatt::cli
