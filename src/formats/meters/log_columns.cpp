#include "formats/meters/log_columns.hpp"

#include <algorithm>
#include <cctype>
#include <functional>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace jobwatt::formats::meters {
namespace {

std::vector<std::string> words_of_heading(std::string_view heading) {
  std::string text = lower_case(heading);
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < 0x80 && std::isalnum(letter) == 0; }, ' ');
  std::vector<std::string> words;
  std::string_view rest = text;
  for (auto word = take_word(rest); !word.empty(); word = take_word(rest)) words.emplace_back(word);
  return words;
}

bool has_any_word(std::string_view heading, std::initializer_list<std::string_view> wanted) {
  const std::vector<std::string> words = words_of_heading(heading);
  return std::ranges::find_first_of(words, wanted) != words.end();
}

/// From the heading, or else from behind the first number.
std::optional<MeterUnit> unit_of_column(const TimeTable& log, std::size_t column) {
  const std::vector<std::string> words = words_of_heading(log.headings[column]);
  for (const std::string& word : std::views::reverse(words)) {
    if (const auto unit = MeterUnit::of(word)) return unit;
  }
  for (const TimeTable::Row& row : log.rows) {
    const std::string& cell = row.cells[column];
    const std::size_t last_digit = cell.find_last_of("0123456789");
    if (last_digit != std::string::npos) return MeterUnit::of(cell.substr(last_digit + 1));
  }
  return std::nullopt;
}

std::string list_headings(const TimeTable& log, const std::vector<MeterColumn>& columns) {
  std::vector<std::string> names;
  for (const MeterColumn& each : columns) {
    if (names.size() < 12)
      names.push_back('"' + printable(log.headings[each.column].substr(0, 60)) + '"');
  }
  return join(names, ", ");
}

/// At most one of power and one of energy, which are then two views of one meter.
std::vector<MeterColumn> found_columns(const TimeTable& log, std::vector<MeterColumn> all) {
  const std::string headings = list_headings(log, all);
  std::erase_if(all, [&](const MeterColumn& each) {
    const std::string& heading = log.headings[each.column];
    const bool is_meant = each.unit || has_any_word(heading, {"power", "energy", "apower"}) ||
                          log.columns.size() == 1;
    return !is_meant || has_any_word(heading, {"limit", "cap", "max", "maximum", "min", "minimum",
                                               "peak", "apparent", "reactive", "factor", "va",
                                               "management", "returned"});
  });
  // nvidia-smi also offers the same as "power.draw.average" and "power.draw.instant".
  const auto is_plain_draw = [&](const MeterColumn& each) {
    return words_of_heading(log.headings[each.column]) ==
           std::vector<std::string>{"power", "draw", "w"};
  };
  if (std::ranges::any_of(all, is_plain_draw)) std::erase_if(all, std::not_fn(is_plain_draw));
  if (std::ranges::any_of(all, [](const MeterColumn& each) { return each.unit.has_value(); })) {
    std::erase_if(all, [](const MeterColumn& each) { return !each.unit; });
  }
  if (all.empty())
    throw Error(fmt::format("{} has no column of power or energy among {}; name it with --column",
                            log.name, headings));
  if (all.size() == 1 ||
      (all.size() == 2 && all[0].unit && all[0].unit->is_energy != all[1].unit->is_energy))
    return all;
  throw Error(
      fmt::format("{} has several meters, {}; name one with --column, or several that add up",
                  log.name, list_headings(log, all)));
}

std::vector<MeterColumn> meter_columns(const TimeTable& log, const LogOptions& options) {
  std::vector<MeterColumn> all;
  all.reserve(log.columns.size());
  for (const std::size_t column : log.columns) all.push_back({column, unit_of_column(log, column)});
  std::vector<MeterColumn> chosen =
      options.columns.empty() ? found_columns(log, all) : std::vector<MeterColumn>();
  for (const std::string& name : options.columns) {
    const auto column = std::ranges::find(
        all, words_of_heading(name),
        [&](const MeterColumn& each) { return words_of_heading(log.headings[each.column]); });
    if (column == all.end())
      throw UsageError(fmt::format(R"({} has no column "{}"; it has {})", log.name, printable(name),
                                   list_headings(log, all)));
    chosen.push_back(*column);
  }
  for (MeterColumn& each : chosen) {
    if (!options.unit.empty()) each.unit = MeterUnit::of(options.unit);
    if (!each.unit)
      throw Error(fmt::format("{}: the unit of {} is unknown; give it as --unit W, kW, J or kWh",
                              log.name, list_headings(log, {each})));
  }
  return chosen;
}

std::optional<std::size_t> column_named(const TimeTable& log,
                                        std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const auto column = std::ranges::find(log.columns, name, [&](std::size_t each) {
      return join(words_of_heading(log.headings[each]), " ");
    });
    if (column != log.columns.end()) return *column;
  }
  return std::nullopt;
}

/// Whether a few labels take turns in it, as they do where the rows are of several things.
bool takes_turns(const TimeTable& log, std::size_t column) {
  std::set<std::string_view> labels;
  for (const TimeTable::Row& row : log.rows) labels.insert(row.cells[column]);
  if (labels.size() < 2 || 4 * labels.size() > log.rows.size()) return false;
  const bool are_words = std::ranges::all_of(labels, [](std::string_view label) {
    return !label.empty() && std::isalpha(static_cast<unsigned char>(label.front())) != 0;
  });
  std::size_t changes = 0;
  std::size_t repeats = 0;
  for (std::size_t row = labels.size(); row < log.rows.size(); ++row) {
    const std::string& cell = log.rows[row].cells[column];
    changes += cell != log.rows[row - 1].cells[column] ? 1 : 0;
    repeats += cell == log.rows[row - labels.size()].cells[column] ? 1 : 0;
  }
  const std::size_t rows = log.rows.size() - labels.size();
  return are_words ? 2 * changes > rows : changes == rows && repeats == rows;
}

}  // namespace

LogColumns LogColumns::of(const TimeTable& log, const LogOptions& options) {
  const LogColumns columns{
      meter_columns(log, options), column_named(log, {"host", "hostname", "node"}),
      column_named(log, {"index", "uuid", "gpu uuid", "pci bus id", "gpu", "gpu id", "gpu index",
                         "outlet", "socket", "phase", "psu"})};
  if (columns.host || columns.device) return columns;
  for (const std::size_t column : log.columns) {
    if (unit_of_column(log, column) ||
        std::ranges::count(columns.meters, column, &MeterColumn::column) > 0 ||
        !takes_turns(log, column))
      continue;
    throw Error(fmt::format(
        R"({}: the column {} shows that the rows are of several things; keep the rows of one, or name that column "index" to add them up)",
        log.name, list_headings(log, {{column}})));
  }
  return columns;
}

}  // namespace jobwatt::formats::meters
