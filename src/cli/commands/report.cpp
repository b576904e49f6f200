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
      .summary = "Show what a run cost, in detail",
      .operands = "[RUN...]",
      .example =
          "jobwatt report\n"
          "jobwatt report --format html > report.html\n"
          "jobwatt report --job 4711 --country FR",
      .description =
          "Without RUN, this shows the latest run. Several runs are added up. You can report on a "
          "run while it is still going on.",
      .common = {"format", "job", "all", "methods", "country"},
      .groups = {SettingGroup::storage, SettingGroup::factors},
      .options = {{"format",
                   "FORMAT",
                   "text, json, markdown or html (default: text)",
                   {"text", "json", "markdown", "html"}},
                  {"job", "ID",
                   "Add up all runs of this Slurm job or job array, and show a row for each"},
                  {"all", "", "Show every node, rank and warning, however many"},
                  {"methods", "",
                   "Print a paragraph for a paper that says how the run was measured"}},
      .run = [write_html](const Invocation& invocation) { return report(invocation, write_html); }};
}

}  // namespace jobwatt::cli
