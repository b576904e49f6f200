#include "report/report.hpp"

#include "analysis/load_runs.hpp"
#include "cli/command.hpp"
#include "record/run_folder.hpp"

namespace jobwatt {
namespace {

std::vector<fs::path> chosen_runs(const Invocation& invocation, const Settings& settings) {
  std::vector<fs::path> runs;
  for (const std::string& place :
       invocation.operands.empty() ? std::vector{settings.out} : invocation.operands) {
    if (invocation.has("job")) {
      const std::vector<fs::path> found = runs_of_job(place, invocation.option("job"));
      runs.insert(runs.end(), found.begin(), found.end());
    } else {
      runs.push_back(resolve_run(place, settings.out));
    }
  }
  return runs;
}

int report(const Invocation& invocation) {
  const Settings settings = invocation.settings();
  RunSummary run = load_runs(chosen_runs(invocation, settings), {.show_progress = true});
  find_other_attempts(run);
  const Facility facility = facility_of(run, settings);
  const std::string format = invocation.option("format", "text");
  if (format == "json") write_json_report(run, facility, print);
  if (format == "text") write_text_report(run, facility, invocation.has("all"), print);
  if (format == "markdown") write_markdown_report(run, facility, invocation.has("all"), print);
  return 0;
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .summary = "Show what a run cost, or several together; by default the latest",
          .operands = "[RUN...]",
          .example =
              "jobwatt report --format json --carbon-intensity 56 jobwatt-runs/slurm-lumi-4711.0",
          .groups = {SettingGroup::storage, SettingGroup::factors},
          .options =
              {{"format", "FORMAT", "text, json or markdown [text]", {"text", "json", "markdown"}},
               {"job", "ID", "Add up all runs of this job or job array"},
               {"all", "", "Show every node, rank and warning"}},
          .run = report};
}

}  // namespace jobwatt
