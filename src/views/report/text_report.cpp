#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/report/overview.hpp"
#include "views/report/phrases.hpp"
#include "views/report/report.hpp"

namespace jobwatt::views {
namespace {

Table overview_with_warnings(const analysis::RunSummary& run, const analysis::Facility& facility,
                             bool all) {
  Table table = overview(run, facility);
  for (std::string& line : warning_lines(run, all))
    table.rows.push_back({"warning", std::move(line)});
  return table;
}

/// The start of its first line.
std::string excerpt_of(const std::string& output) {
  std::size_t end = std::min({output.find('\n'), output.size(), std::size_t{160}});
  while (end > 0 && (output[end] & 0xC0) == 0x80) --end;  // not within a character
  return output.substr(0, end) + (end < output.size() ? " ..." : "");
}

}  // namespace

std::string closing_text(const analysis::RunSummary& run, const analysis::Facility& facility) {
  Table table = overview_with_warnings(run, facility, false);
  for (const recording::PluginResult& result : run.plugins) {
    if (result.output)
      table.rows.push_back({"plugin", result.name + ": " + excerpt_of(*result.output)});
  }
  const bool stored =
      std::ranges::count(run.warnings, "storage-failed"_warning, &analysis::Warning::code) == 0;
  if (stored) table.rows.push_back({"saved in", path_phrase(run.folders.front())});
  return fmt::format("jobwatt: {}\n{}", printable(headline(run)), table.text("  "));
}

void write_text_report(const analysis::RunSummary& run, const analysis::Facility& facility,
                       bool all, const Output& out) {
  out(printable(headline(run)) + '\n' + overview_with_warnings(run, facility, all).text("  "));
  for (const Table& table : detail_tables(run, all)) out('\n' + table.text("  "));
}

void write_markdown_report(const analysis::RunSummary& run, const analysis::Facility& facility,
                           bool all, const Output& out) {
  out(fmt::format("# {}\n\n{}", escape_markdown(headline(run)),
                  overview(run, facility).markdown()));
  if (!run.warnings.empty()) out("\n## Warnings\n\n");
  for (const std::string& line : warning_lines(run, all)) out("- " + escape_markdown(line) + '\n');
  for (const Table& table : detail_tables(run, all)) out('\n' + table.markdown());
}

std::string list_text(const std::vector<analysis::RunSummary>& runs) {
  Table table{.headings = {"run", "name", "started (UTC)", "state", ">nodes", ">time",
                           ">job's share", ">hardware", "basis"}};
  for (const analysis::RunSummary& run : runs) {
    const bool failed = run.state == analysis::State::finished && (run.signal || run.exit_code > 0);
    table.rows.push_back(
        {run.folders.front().filename(), run.header.run.name,
         run.started ? format_utc(*run.started, "%Y-%m-%d %H:%M") : no_figure,
         failed ? ending_phrase(run.exit_code, run.signal) : std::string(to_string(run.state)),
         std::to_string(run.nodes.size()), format_seconds(run.duration_s), joules_phrase(run.share),
         joules_phrase(run.energy),
         fmt::format("{} {}", run.energy.basis(),
                     join(analysis::coverage_names(run.energy.covers), "+"))});
  }
  return table.text("");
}

}  // namespace jobwatt::views
