#include <algorithm>

#include "analysis/load_runs.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "recording/run_folder.hpp"
#include "views/compare/output.hpp"

namespace jobwatt::cli {
namespace {

constexpr int exit_regression = 3;

int compare_with_baseline(const Invocation& invocation) {
  if (invocation.operands.size() < 2) {
    throw UsageError(
        R"(compare takes two runs or more, the baseline first; "jobwatt list" shows them)");
  }
  std::vector<views::compare::Gate> gates;
  if (invocation.has("fail-above"))
    gates = views::compare::parse_gates(join(invocation.values("fail-above"), ","));
  const Settings settings = invocation.settings();
  std::vector<analysis::RunSummary> runs;
  for (const std::string& place : invocation.operands)
    runs.push_back(analysis::load_runs({recording::resolve_run(place, settings.out)},
                                       {.show_progress = true}));
  std::vector<views::compare::JudgedComparison> all;
  bool has_failed = false;
  for (const analysis::RunSummary& run : std::span(runs).subspan(1)) {
    const views::compare::Comparison comparison = views::compare::compare_runs(runs.front(), run);
    all.push_back({comparison, judge_gates(gates, comparison, runs.size() - 1)});
    has_failed |= std::ranges::any_of(all.back().gates, &views::compare::Gate::failed);
  }

  const std::string format = invocation.option("format", "text");
  if (format == "text") print(views::compare::comparison_text(all));
  if (format == "markdown") print(views::compare::comparison_markdown(all));
  if (format == "json") print(views::compare::comparison_json(all));
  return has_failed ? exit_regression : 0;
}

}  // namespace

Command compare_command() {
  return {.name = "compare",
          .summary = "Show whether a change saved energy",
          .operands = "BASELINE RUN...",
          .example =
              "jobwatt compare before after\n"
              "jobwatt compare --fail-above energy=5% before after",
          .description =
              "Each RUN is compared with BASELINE. Measure them with --rounds, so that a real "
              "difference can be told from noise.",
          .groups = {SettingGroup::storage},
          .options = {{"format",
                       "FORMAT",
                       "text, json or markdown (default: text)",
                       {"text", "json", "markdown"}},
                      {.name = "fail-above",
                       .placeholder = "FIGURE=N%",
                       .help = "Exit with 3 if a run failed, or is significantly worse by more "
                               "than N%. FIGURE is time, energy, power, edp, node-energy, "
                               "cpu-time, memory, region:NAME or counter:NAME",
                       .repeats = true}},
          .run = compare_with_baseline};
}

}  // namespace jobwatt::cli
