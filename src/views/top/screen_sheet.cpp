#include <algorithm>
#include <span>

#include "views/top/glyphs.hpp"
#include "views/top/screen.hpp"

namespace jobwatt::views::top {
namespace {

constexpr std::size_t column_gap = 2;
/// Enough for "~1.23 kJ", so that columns stay where they are while the figures change.
constexpr std::size_t least_number_width = 8;
constexpr std::size_t least_trend_width = 8;

std::wstring heading_of(const Sheet& sheet, std::size_t column, SortOrder order) {
  std::wstring heading =
      widen(std::string_view(sheet.headings[column]).substr(sheet.is_numeric(column) ? 1 : 0));
  if (column != order.column) return heading;
  return heading + (sheet.is_numeric(column) != order.reversed ? L" v" : L" ^");
}

struct ColumnLayout {
  std::vector<std::size_t> widths;  ///< 0 for a column that there is no room for.
  std::size_t trend_width = 0;
};

/// The first columns and the one that is sorted by come before the sparklines, and the rest after.
ColumnLayout lay_out(const Sheet& sheet, std::span<const SheetRow> rows, SortOrder order,
                     std::size_t room) {
  const std::size_t count = sheet.headings.size();
  const bool has_trends = !sheet.trend_heading.empty();
  const std::size_t longest_text = has_trends ? std::max<std::size_t>(room / 3, 8) : room;
  ColumnLayout layout{std::vector<std::size_t>(count)};
  const auto admit = [&](std::size_t column, std::size_t kept_free) {
    if (column >= count || layout.widths[column] > 0) return;
    std::size_t width = std::max(sheet.headings[column].size() + 2,
                                 sheet.is_numeric(column) ? least_number_width : 0);
    for (const SheetRow& row : rows)
      width = std::max(width, width_of(widen(row.cells[column].text)));
    // A number is never cut.
    if (!sheet.is_numeric(column))
      width = std::min({width, longest_text, kept_free == 0 ? room : width});
    if (width + kept_free > room) return;
    layout.widths[column] = width;
    room -= std::min(room, width + column_gap);
  };
  for (const std::size_t column : {std::size_t{0}, order.column, std::size_t{1}, std::size_t{2}})
    admit(column, 0);
  for (std::size_t column = 3; column < count; ++column)
    admit(column, least_trend_width + column_gap);
  if (has_trends && room >= least_trend_width / 2) layout.trend_width = room;
  return layout;
}

std::wstring cells_text(const Sheet& sheet, const ColumnLayout& layout, auto&& text_of) {
  std::wstring text;
  for (std::size_t column = 0; column < layout.widths.size(); ++column) {
    if (layout.widths[column] == 0) continue;
    text += fit(text_of(column), layout.widths[column], sheet.is_numeric(column));
    text.append(column_gap, L' ');
  }
  return text;
}

const History& history_in(const FeedState& snapshot, const SheetRow& row) {
  static const History none;
  const auto found = row.trend ? snapshot.histories.find(*row.trend) : snapshot.histories.end();
  return found == snapshot.histories.end() ? none : found->second;
}

}  // namespace

void add_sheet(Screen& screen, Browser& browser, std::size_t height) {
  const FeedState& snapshot = browser.snapshot();
  const Sheet& sheet = snapshot.sheet;
  if (sheet.rows.empty()) {
    screen.lines.push_back({{widen(sheet.if_empty), Style::faint}});
    return;
  }
  const std::size_t first = browser.scroll_within(height - 1);
  const auto rows =
      std::span(sheet.rows).subspan(first, std::min(height - 1, sheet.rows.size() - first));
  const SortOrder order = browser.order();
  const ColumnLayout layout = lay_out(sheet, rows, order, screen.width);
  const std::wstring headings = cells_text(
      sheet, layout, [&](std::size_t column) { return heading_of(sheet, column, order); });
  screen.lines.push_back(
      {{headings + fit(widen(sheet.trend_heading), layout.trend_width), Style::heading}});

  // Rows of the same quantity have the same scale, so that they can be compared.
  std::map<std::string, double> peaks;
  for (const SheetRow& row : rows) {
    if (!row.trend || layout.trend_width == 0) continue;
    peaks[row.trend->key] = std::max(peaks[row.trend->key], peak_of(history_in(snapshot, row)));
    screen.wish.trends.try_emplace(*row.trend, layout.trend_width);
  }
  const SheetRow* chosen = &sheet.rows[browser.chosen_row()];
  for (const SheetRow& row : rows) {
    const Style style = row.is_troubled ? Style::trouble : Style::plain;
    const double peak = row.trend ? peaks[row.trend->key] : 0;
    screen.lines.push_back(
        {{cells_text(sheet, layout,
                     [&](std::size_t column) { return widen(row.cells[column].text); }),
          &row == chosen ? Style::chosen : style},
         {sparkline(history_in(snapshot, row), peak, layout.trend_width, 1).front(),
          Style::chart}});
  }
}

}  // namespace jobwatt::views::top
