#include "views/report/report.hpp"

#include <unistd.h>

#include "analysis/load_runs.hpp"
#include "base/error.hpp"
#include "cli/command.hpp"
#include "cli/dispatch.hpp"
#include "views/report/methods.hpp"

namespace jobwatt::cli {
namespace {

int report(const Invocation& invocation, HtmlWriter write_html) {
  const std::string format = invocation.option("format", "text");
  if (invocation.has("methods") && format != "text")
    throw UsageError("--methods prints a paragraph of plain text, and takes no --format");
  if (format == "html" && ::isatty(STDOUT_FILENO) != 0)
    throw UsageError(R"(the HTML report is for a browser; add "> report.html" to save it)");
  if (format == "html" && !write_html) hand_to_extras(invocation.arguments, "the HTML report");
  const Settings settings = invocation.settings();
  analysis::RunSummary run = invocation.chosen_runs(settings);
  add_parts(run);
  const analysis::Facility facility = facility_of(run, settings);
  // A file that was named just now is not passed over.
  if (!facility.carbon.problem.empty() &&
      settings.origin("carbon-file").precedence == Precedence::flag) {
    throw Error(facility.carbon.problem);
  }
  if (invocation.has("methods")) {
    print(views::methods_paragraph(run, facility));
    return 0;
  }
  if (format == "html") write_html(run, facility, invocation.has("all"), print);
  if (format == "json") views::write_json_report(run, facility, print);
  if (format == "text") views::write_text_report(run, facility, invocation.has("all"), print);
  if (format == "markdown")
    views::write_markdown_report(run, facility, invocation.has("all"), print);
  return 0;
}

}  // namespace

Command report_command(HtmlWriter write_html) {
  return {
      .name = "report",
      .summary = "Show what a run cost, or several together; by default the latest",
      .operands = "[RUN...]",
      .example =
          "jobwatt report --format json --carbon-intensity 56 jobwatt-runs/slurm-lumi-4711.0",
      .groups = {SettingGroup::storage, SettingGroup::factors},
      .options = {{"format",
                   "FORMAT",
                   "text, json, markdown or html [text]",
                   {"text", "json", "markdown", "html"}},
                  {"job", "ID", "Add up all runs of this job or job array, and show each in a row"},
                  {"all", "", "Show every node, rank and warning"},
                  {"methods", "", "Print a paragraph for a paper on how the run was measured"}},
      .run = [write_html](const Invocation& invocation) { return report(invocation, write_html); }};
}

}  // namespace jobwatt::cli
