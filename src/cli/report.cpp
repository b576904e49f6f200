#include "report/report.hpp"

#include "cli/command.hpp"
#include "cli/dispatch.hpp"

namespace jobwatt {
namespace {

using HtmlPrinter = void (*)(const RunSummary&, const Facility&);

int report(const Invocation& invocation, HtmlPrinter print_html) {
  const std::string format = invocation.option("format", "text");
  if (format == "html" && !print_html) hand_to_extras(invocation.arguments, "the HTML report");
  const Settings settings = invocation.settings();
  const RunSummary run = invocation.chosen_runs(settings);
  const Facility facility = facility_of(run, settings);
  if (format == "html") print_html(run, facility);
  if (format == "json") write_json_report(run, facility, print);
  if (format == "text") write_text_report(run, facility, invocation.has("all"), print);
  if (format == "markdown") write_markdown_report(run, facility, invocation.has("all"), print);
  return 0;
}

}  // namespace

Command report_command(HtmlPrinter print_html) {
  return {
      .name = "report",
      .summary = "Show what a run cost, or several together; by default the latest",
      .operands = "[RUN...]",
      .example =
          "jobwatt report --format json --carbon-intensity 56 jobwatt-runs/slurm-lumi-4711.0",
      .groups = {SettingGroup::storage, SettingGroup::factors},
      .options =
          {{"format", "FORMAT", "text, json or markdown [text]", {"text", "json", "markdown"}},
           {"job", "ID", "Add up all runs of this job or job array"},
           {"all", "", "Show every node, rank and warning"}},
      .run = [print_html](const Invocation& invocation) { return report(invocation, print_html); }};
}

}  // namespace jobwatt
