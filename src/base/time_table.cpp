#include "base/time_table.hpp"

#include <algorithm>

#include <boost/tokenizer.hpp>
#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/typed_time.hpp"

namespace jobwatt {
namespace {

using TableCells = std::vector<std::string>;

constexpr int most_lines_above = 200;
constexpr std::size_t longest_table_line = 1U << 16;
constexpr std::size_t most_table_cells = 20'000'000;

TableCells cells_of(std::string_view line, char separator) {
  using Dialect = boost::escaped_list_separator<char>;
  const Dialect dialect("", {separator}, "\"");
  TableCells cells;
  for (const std::string& cell :
       boost::tokenizer<Dialect, const char*>(line.begin(), line.end(), dialect)) {
    if (separator != ' ' || !cell.empty()) cells.emplace_back(trim(cell));
  }
  return cells;
}

bool is_blank(const TableCells& cells) { return std::ranges::all_of(cells, &std::string::empty); }

/// "1 250" with any kind of space, and "1'250".
std::string without_spaced_thousands(std::string cell) {
  const auto is_digit = [&](std::size_t place) {
    return place < cell.size() && cell[place] >= '0' && cell[place] <= '9';
  };
  for (const std::string_view mark : {" ", "\u00a0", "\u202f", "\u2009", "'", "\u2019"}) {
    for (std::size_t place = cell.find(mark); place != std::string::npos;
         place = cell.find(mark, place + 1)) {
      const std::size_t next = place + mark.size();
      if (is_digit(place - 1) && is_digit(next) && is_digit(next + 1) && is_digit(next + 2) &&
          !is_digit(next + 3))
        cell.erase(place, mark.size());
    }
  }
  return cell;
}

/// Of "12,5" and "0,125", but not of "1,250", which may be over a thousand.
bool shows_decimal_comma(const std::string& text) {
  const std::string cell = without_spaced_thousands(text);
  const std::size_t comma = cell.find_first_not_of("0123456789");
  if (comma == 0 || comma == std::string::npos || cell[comma] != ',') return false;
  const std::size_t decimals =
      std::min(cell.find_first_not_of("0123456789", comma + 1), cell.size()) - comma - 1;
  return decimals > 0 && (decimals != 3 || comma > 3 || cell[0] == '0');
}

/// Where a table has its times, as its first row shows.
struct TimeLayout {
  char separator = ',';
  std::size_t column = 0;
  bool has_clock_apart = false;  ///< The time of day is in the next column.

  std::optional<TypedTime> time_in(const TableCells& cells) const {
    if (column + (has_clock_apart ? 1 : 0) >= cells.size()) return std::nullopt;
    return parse_typed_time(has_clock_apart ? cells[column] + ' ' + cells[column + 1]
                                            : cells[column]);
  }
};

/// A row has a time, and a number beside it. That tells it from a title with a date in it.
std::optional<TimeLayout> layout_of(std::string_view line) {
  for (const char separator : {'\t', ';', ',', ' '}) {
    const TableCells cells = cells_of(line, separator);
    for (std::size_t column = 0; column < cells.size(); ++column) {
      TimeLayout layout{separator, column, true};
      if (!layout.time_in(cells) || parse_typed_time(cells[column]).value_or(TypedTime()).has_clock)
        layout.has_clock_apart = false;
      const auto numbers = std::ranges::count_if(cells, [](const std::string& cell) {
        return cell.find_first_of("0123456789") == (cell.starts_with('-') ? 1 : 0) ||
               contains(cell, "N/A");
      });
      // Between blanks, words may be those of a sentence.
      const bool is_prose = separator == ' ' && numbers < std::ssize(cells);
      if (layout.time_in(cells) && numbers > (layout.has_clock_apart ? 2 : 1) && !is_prose)
        return layout;
    }
  }
  return std::nullopt;
}

void set_times(TimeTable& table, const std::vector<TypedTime>& times, std::string_view heading) {
  const bool is_day_first =
      std::ranges::all_of(times, [](const TypedTime& each) { return each.day_first.has_value(); });
  const bool is_month_first = std::ranges::all_of(
      times, [](const TypedTime& each) { return each.month_first.has_value(); });
  const std::string lower = lower_case(heading);
  const bool is_utc = (contains(lower, "utc") || contains(lower, "gmt")) &&
                      lower.find_first_of("+0123456789") == std::string::npos;
  table.has_zone = is_utc || times.front().offset;
  for (std::size_t index = 0; index < times.size(); ++index) {
    const TypedTime& time = times[index];
    TimeTable::Row& row = table.rows[index];
    if (is_day_first == is_month_first && time.day_first != time.month_first) {
      throw Error(
          table.place(row) +
          ": it is unclear whether the day or the month comes first; write dates as 2024-03-25");
    }
    if (!is_utc && table.has_zone != time.offset.has_value())
      throw Error(table.place(row) + ": only some of the times name their time zone");
    row.time = *(is_day_first ? time.day_first : time.month_first) - time.offset.value_or(0s);
  }
  std::ranges::stable_sort(table.rows, {}, &TimeTable::Row::time);
}

void check_length(std::string_view line, const TimeTable& table, int number) {
  if (line.size() > longest_table_line)
    throw Error(table.place({.line = number}) + ": the line has over 65,536 bytes");
}

/// Takes the lines above the first row from `text`, and counts them in `number`.
std::optional<TimeLayout> take_header(std::string_view& text, int& number, TimeTable& table) {
  std::vector<std::string_view> above;
  for (; !text.empty() && number <= most_lines_above; ++number) {
    std::string_view rest = text;
    const std::string_view line = take_line(rest);
    check_length(line, table, number);
    const std::optional<TimeLayout> layout = layout_of(line);
    if (!layout) {
      above.push_back(take_line(text));
      continue;
    }
    table.headings.resize(cells_of(line, layout->separator).size());
    // The header is the last line above that has more than a title's one cell.
    for (const std::string_view each : above) {
      TableCells cells = cells_of(each, layout->separator);
      if (std::ssize(cells) - std::ranges::count(cells, "") > 1 &&
          cells.size() >= table.headings.size())
        table.headings = std::move(cells);
    }
    return layout;
  }
  return std::nullopt;
}

}  // namespace

TimeTable TimeTable::parse(std::string_view text, std::string name) {
  TimeTable table{.name = std::move(name)};
  int number = 1;
  const std::optional<TimeLayout> layout = take_header(text, number, table);
  std::vector<TypedTime> times;
  for (; layout && !text.empty(); ++number) {
    const bool is_cut = !contains(text, "\n");
    const std::string_view line = take_line(text);
    check_length(line, table, number);
    Row row{.line = number, .cells = cells_of(line, layout->separator)};
    if (is_blank(row.cells) || row.cells == table.headings || trim(line).starts_with('#')) continue;
    const std::optional<TypedTime> time = layout->time_in(row.cells);
    if (is_cut && !times.empty() && (!time || row.cells.size() < table.headings.size()))
      break;  // a logger is still writing it
    if (!time)
      throw Error(fmt::format(R"({}: there is no time in "{}")", table.place(row),
                              printable(line.substr(0, 80))));
    if (!is_blank({row.cells.begin() + std::min(std::ssize(row.cells), std::ssize(table.headings)),
                   row.cells.end()})) {
      throw Error(table.place(row) +
                  ": the row has more cells than the header; a decimal comma needs quotes, or "
                  "another separator");
    }
    if (times.size() * table.headings.size() > most_table_cells)
      throw Error(table.name + " has over 20 million cells");
    table.has_decimal_commas |= std::ranges::any_of(row.cells, shows_decimal_comma);
    row.cells.resize(table.headings.size());
    table.rows.push_back(std::move(row));
    times.push_back(*time);
  }
  if (!layout || times.empty()) {
    throw Error(fmt::format(
        R"({} has no rows with a date and time, such as "2024-03-25 10:00:00Z", and a number)",
        table.name));
  }
  const std::size_t last_of_time = layout->column + (layout->has_clock_apart ? 1 : 0);
  for (std::size_t column = 0; column < table.headings.size(); ++column) {
    if (column < layout->column || column > last_of_time) table.columns.push_back(column);
  }
  set_times(table, times, table.headings[layout->column] + table.headings[last_of_time]);
  return table;
}

std::string TimeTable::place(const Row& row) const { return fmt::format("{}:{}", name, row.line); }

std::optional<TimeTable::Number> TimeTable::number(const Row& row, std::size_t column) const {
  const std::string cell = without_spaced_thousands(row.cells[column]);
  if (cell.find_first_of("0123456789") == std::string::npos) return std::nullopt;
  const std::size_t end = std::min(cell.find_first_not_of("0123456789.,+-eE"), cell.size());
  std::string digits = cell.substr(0, end);
  const std::size_t comma = digits.rfind(',');
  const std::size_t point = digits.rfind('.');
  if (comma != std::string::npos && point != std::string::npos) {
    std::erase(digits, comma < point ? ',' : '.');  // the first groups thousands
  } else if (comma != std::string::npos && !has_decimal_commas) {
    throw Error(fmt::format(
        R"({}: "{}" may have a decimal comma or one after its thousands; write it without)",
        place(row), printable(cell)));
  }
  std::ranges::replace(digits, ',', '.');
  const std::optional<double> value = parse_real(digits);
  const std::string_view unit = trim(std::string_view(cell).substr(end));
  if (!value || std::abs(*value) > 1e18 ||
      (unit.find_first_of("0123456789") != std::string::npos && !contains(unit, "CO2"))) {
    throw Error(fmt::format(R"({}: "{}" is no number)", place(row), printable(cell.substr(0, 40))));
  }
  return Number{*value, std::string(unit)};
}

}  // namespace jobwatt
