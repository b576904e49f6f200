#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/advice/advice.hpp"
#include "views/report/overview.hpp"
#include "views/report/phrases.hpp"
#include "views/report/report.hpp"
#include "views/report/wrapping.hpp"

namespace jobwatt::views {
namespace {

/// Below the figures, and set off from them by an empty line.
void add_notes(const char* label, const std::vector<std::string>& notes, Table& table) {
  if (!notes.empty()) table.rows.emplace_back();
  for (const std::string& note : notes) table.rows.push_back({label, note});
}

std::vector<std::string> advice_lines(const analysis::RunSummary& run) {
  std::vector<std::string> lines;
  for (const advice::Finding& finding : advice::advise(run)) lines.push_back(finding.message());
  return lines;
}

/// The start of its first line.
std::string excerpt_of(const std::string& output) {
  std::size_t end = std::min({output.find('\n'), output.size(), std::size_t{160}});
  while (end > 0 && (output[end] & 0xC0) == 0x80) --end;  // not within a character
  return output.substr(0, end) + (end < output.size() ? " ..." : "");
}

}  // namespace

std::string closing_text(const analysis::RunSummary& run, const analysis::Facility& facility) {
  Table table = overview(run, facility);
  for (const recording::PluginResult& result : run.plugins) {
    if (result.output)
      table.rows.push_back({"plugin", result.name + ": " + excerpt_of(*result.output)});
  }
  const bool stored =
      std::ranges::count(run.warnings, "storage-failed"_warning, &analysis::Warning::code) == 0;
  if (stored) table.rows.push_back({"saved in", path_phrase(run.folders.front())});
  add_notes("warning", warning_lines(run, false), table);
  add_notes("advice", advice_lines(run), table);
  return wrap("jobwatt: ", headline(run)) + labelled_lines(table.rows);
}

void write_text_report(const analysis::RunSummary& run, const analysis::Facility& facility,
                       bool all, const Output& out) {
  Table summary = overview(run, facility);
  add_notes("warning", warning_lines(run, all), summary);
  out(wrap("", headline(run)) + labelled_lines(summary.rows));
  for (const Table& table : detail_tables(run, all)) out('\n' + table.text("  "));
  const char* heading = "\nAdvice\n";
  for (const std::string& line : advice_lines(run))
    out(std::exchange(heading, "") + wrap("  - ", line, Breaks::between_phrases));
}

void write_markdown_report(const analysis::RunSummary& run, const analysis::Facility& facility,
                           bool all, const Output& out) {
  out(fmt::format("# {}\n\n{}", escape_markdown(headline(run)),
                  overview(run, facility).markdown()));
  if (!run.warnings.empty()) out("\n## Warnings\n\n");
  for (const std::string& line : warning_lines(run, all)) out("- " + escape_markdown(line) + '\n');
  for (const Table& table : detail_tables(run, all)) out('\n' + table.markdown());
  const char* heading = "\n## Advice\n\n";
  for (const std::string& line : advice_lines(run))
    out(fmt::format("{}- {}\n", std::exchange(heading, ""), escape_markdown(line)));
}

}  // namespace jobwatt::views
