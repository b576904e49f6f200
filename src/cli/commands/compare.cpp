#include <algorithm>

#include "analysis/load_runs.hpp"
#include "base/error.hpp"
#include "cli/command.hpp"
#include "recording/run_folder.hpp"
#include "views/compare/gate.hpp"

namespace jobwatt::cli {
namespace {

constexpr int exit_regression = 3;

int compare_two(const Invocation& invocation) {
  if (invocation.operands.size() != 2) {
    throw UsageError(R"(compare takes two runs, before and after; "jobwatt list" shows them)");
  }
  std::vector<views::compare::Gate> gates;
  if (invocation.has("fail-above"))
    gates = views::compare::parse_gates(invocation.option("fail-above"));
  const Settings settings = invocation.settings();
  const auto load = [&](const std::string& place) {
    return analysis::load_runs({recording::resolve_run(place, settings.out)},
                               {.show_progress = true});
  };
  const analysis::RunSummary a = load(invocation.operands[0]);
  const analysis::RunSummary b = load(invocation.operands[1]);
  const views::compare::Comparison comparison = views::compare::compare_runs(a, b);
  gates = views::compare::judge_gates(std::move(gates), comparison);

  const std::string format = invocation.option("format", "text");
  if (format == "text") print(views::compare::comparison_text(comparison, gates));
  if (format == "markdown") print(views::compare::comparison_markdown(comparison, gates));
  if (format == "json") print(views::compare::comparison_json(comparison, gates));
  return std::ranges::any_of(gates, &views::compare::Gate::failed) ? exit_regression : 0;
}

}  // namespace

Command compare_command() {
  return {
      .name = "compare",
      .summary = "Show whether a change saved energy: run B against run A, over their rounds",
      .operands = "RUN_A RUN_B",
      .example = "jobwatt compare --fail-above energy=5% before after",
      .groups = {SettingGroup::storage},
      .options =
          {{"format", "FORMAT", "text, json or markdown [text]", {"text", "json", "markdown"}},
           {.name = "fail-above",
            .placeholder = "FIGURE=N%",
            .help =
                "Exit with 3 if B did not succeed, or is significantly worse, by more than this, "
                "in time, "
                "energy, power, edp, node-energy, cpu-time, memory, region:NAME or counter:NAME",
            .repeats = true}},
      .run = compare_two};
}

}  // namespace jobwatt::cli
