#include <unistd.h>

#include "analysis/load_runs.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/dispatch.hpp"
#include "views/list/output.hpp"

namespace jobwatt::cli {
namespace {

std::string listing_text(const views::list::Listing& listing, const std::string& format) {
  if (format == "csv") return list_csv(listing);
  if (format == "records") return list_records(listing);
  if (format == "json") return list_json(listing);
  const views::Table table = list_table(listing);
  const std::string note = list_note(listing);
  if (format == "latex") return table.latex() + (note.empty() ? "" : "% " + note + '\n');
  return (format == "markdown" ? table.markdown() : table.text("")) +
         (note.empty() ? "" : '\n' + note + '\n');
}

int list_runs(const Invocation& invocation, RunsPageWriter runs_page) {
  const std::string format = invocation.option("format", "text");
  if (format == "html" && ::isatty(STDOUT_FILENO) != 0)
    throw UsageError(R"(the page is for a browser; add "> runs.html" to save it)");
  if (format == "html" && !runs_page) hand_to_extras(invocation.arguments, "the HTML page");
  const auto names = [&](const char* option) { return join(invocation.values(option), ","); };
  views::list::Request request{
      .sort = names("sort"), .columns = names("columns"), .by = names("by")};
  for (const std::string& text : invocation.values("where"))
    request.where.push_back(views::list::Condition::parse(text));

  const Settings settings = invocation.settings();
  std::vector<fs::path> folders;
  for (const std::string& place :
       invocation.operands.empty() ? std::vector{settings.out} : invocation.operands)
    std::ranges::move(invocation.has("job") ? analysis::runs_of_job(place, invocation.option("job"))
                                            : analysis::runs_at(place),
                      std::back_inserter(folders));
  const views::list::Listing listing(views::list::load_rows(folders, settings), request);
  if (!listing.why_empty.empty()) print_message(listing.why_empty);
  print(format == "html" ? runs_page(listing) : listing_text(listing, format));
  return 0;
}

}  // namespace

Command list_command(RunsPageWriter runs_page) {
  const auto repeated = [](const char* name, const char* placeholder, const char* help) {
    return Option{.name = name, .placeholder = placeholder, .help = help, .repeats = true};
  };
  return {
      .name = "list",
      .summary = "Show a table of runs, with their tags",
      .operands = "[DIR...]",
      .example =
          "jobwatt list\n"
          "jobwatt list --where solver=cg --by size --format csv",
      .description =
          "The table has a row for each run in DIR (default: ./jobwatt-runs), the oldest first.",
      .common = {"where", "sort", "by", "columns", "format"},
      .groups = {SettingGroup::storage, SettingGroup::factors},
      .options =
          {repeated(
               "where", "CONDITION",
               "Show only the runs that meet a condition, such as size=64, size!=64 or 'time<60'"),
           repeated("sort", "COLUMNS",
                    "Sort by these columns, as in size,-share; a minus puts the highest first"),
           repeated(
               "columns", "COLUMNS",
               "Show these columns, as in size,time,share; --format csv shows all their names"),
           repeated("by", "TAGS",
                    "Group the runs by these tags, and show means with 95% confidence intervals"),
           {"job", "ID", "Show only the runs of this Slurm job or job array"},
           {"format",
            "FORMAT",
            "text, csv, markdown, latex, json, records or html (default: text)",
            {"text", "csv", "markdown", "latex", "json", "records", "html"}}},
      .run = [runs_page](const Invocation& invocation) {
        return list_runs(invocation, runs_page);
      }};
}

}  // namespace jobwatt::cli
