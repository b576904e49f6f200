#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/advice/advice.hpp"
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
  for (const advice::Finding& finding : advice::advise(run))
    table.rows.push_back({"advice", finding.message()});
  return fmt::format("jobwatt: {}\n{}", printable(headline(run)), table.text("  "));
}

void write_text_report(const analysis::RunSummary& run, const analysis::Facility& facility,
                       bool all, const Output& out) {
  out(printable(headline(run)) + '\n' + overview_with_warnings(run, facility, all).text("  "));
  for (const Table& table : detail_tables(run, all)) out('\n' + table.text("  "));
  const char* heading = "\nAdvice\n";
  for (const advice::Finding& finding : advice::advise(run))
    out(fmt::format("{}  {}\n", std::exchange(heading, ""), printable(finding.message())));
}

void write_markdown_report(const analysis::RunSummary& run, const analysis::Facility& facility,
                           bool all, const Output& out) {
  out(fmt::format("# {}\n\n{}", escape_markdown(headline(run)),
                  overview(run, facility).markdown()));
  if (!run.warnings.empty()) out("\n## Warnings\n\n");
  for (const std::string& line : warning_lines(run, all)) out("- " + escape_markdown(line) + '\n');
  for (const Table& table : detail_tables(run, all)) out('\n' + table.markdown());
  const char* heading = "\n## Advice\n\n";
  for (const advice::Finding& finding : advice::advise(run))
    out(fmt::format("{}- {}\n", std::exchange(heading, ""), escape_markdown(finding.message())));
}

}  // namespace jobwatt::views
