#include "run/prune/prune.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"

namespace jobwatt::cli {
namespace {

Nanos chosen_age(const Invocation& invocation) {
  if (!invocation.has("older-than"))
    throw UsageError("say which runs are old: jobwatt prune --older-than 30d");
  if (const auto age = run::prune::parse_age(invocation.option("older-than"))) return *age;
  throw UsageError(fmt::format(
      R"(--older-than cannot be "{}"; it takes a number with w, d, h, min or s, such as 30d)",
      printable(invocation.option("older-than"))));
}

int prune_runs(const Invocation& invocation) {
  const run::prune::Request request{.older_than = chosen_age(invocation),
                                    .includes_interrupted = invocation.has("interrupted")};
  std::vector<fs::path> folders(invocation.operands.begin(), invocation.operands.end());
  if (folders.empty()) folders.emplace_back(invocation.settings().out);
  run::prune::Plan plan = make_plan(folders, request);
  const bool succeeded = !invocation.has("yes") || carry_out(plan);
  print(plan_text(plan, invocation.has("yes")));
  if (!succeeded) throw Error("some runs could not be removed");
  return 0;
}

}  // namespace

Command prune_command() {
  return {
      .name = "prune",
      .summary = "Remove old runs that have finished",
      .operands = "[DIR...]",
      .example =
          "jobwatt prune --older-than 30d\n"
          "jobwatt prune --older-than 30d --yes",
      .description =
          "This lists the old runs and the space that they take. It removes them only if you add "
          "--yes. A run stays if it is running or unreadable, if it changed recently, or if its "
          "folder holds a file that jobwatt did not make.",
      .groups = {SettingGroup::storage},
      .options = {{"older-than", "AGE",
                   "Choose runs that have not changed for this long, such as 30d, 2w or 12h"},
                  {"yes", "", "Remove the runs instead of only listing them"},
                  {"interrupted", "", "Also choose runs that were killed or that lack some nodes"}},
      .run = prune_runs};
}

}  // namespace jobwatt::cli
