#include "views/top/screen.hpp"

#include <algorithm>
#include <array>
#include <span>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/live/view_text.hpp"
#include "views/report/phrases.hpp"
#include "views/top/glyphs.hpp"

namespace jobwatt::views::top {
namespace {

constexpr Nanos noticeable_delay = 3s;
constexpr std::size_t least_label_width = 17;
constexpr std::size_t column_gap = 2;
/// Enough for "~1.23 kJ", so that columns stay where they are while the figures change.
constexpr std::size_t least_number_width = 8;
constexpr std::size_t least_trend_width = 8;

constexpr auto key_help = std::to_array<std::pair<const char*, const char*>>(
    {{"Up Down j k", "Choose a row; also PgUp, PgDn, Home, End"},
     {"Enter Right", "Open a node, a rank or a counter"},
     {"Esc Left", "Go back"},
     {"Tab 1-6", "Another table"},
     {"s > <", "Sort by another column"},
     {"r", "Reverse the order"},
     {"c", "Another counter beside the ranks"},
     {"q", "Leave; the job goes on"}});

void add_line(Screen& screen, std::string_view text, Style style = Style::plain) {
  screen.lines.push_back({{fit(widen(text), screen.width), style}});
}

const History& history_in(const FeedState& state, const std::optional<Trend>& trend) {
  static const History none;
  const auto found = trend ? state.histories.find(*trend) : state.histories.end();
  return found == state.histories.end() ? none : found->second;
}

void add_power(Screen& screen, const FeedState& state, std::size_t height) {
  const live::RunView& run = *state.run;
  const live::ShareView& own = run.job_share;
  const std::string mean = "Mean    " + mean_power_phrase(own.energy, run.duration_s);
  const std::size_t power_label_width = std::max(least_label_width, mean.size() + 1);
  const std::size_t width = screen.width - std::min(screen.width, power_label_width);
  screen.request.trends[power_trend(run)] = width;
  const History& history = history_in(state, power_trend(run));
  const double peak = peak_of(history);

  std::vector<std::string> labels{mean};
  if (!is_over(run.state))
    labels.insert(labels.begin(), "Power   " + power_phrase(own.watts, own.energy));
  labels.resize(height);
  // The top of the chart.
  if (height > 2 && peak > 0) labels.back() = "Scale   " + power_phrase(peak, run.energy);
  const std::vector<std::wstring> chart = sparkline(history, peak, width, height);
  for (std::size_t i = 0; i < height; ++i) {
    screen.lines.push_back(
        {{fit(widen(labels[i]), power_label_width), i == 0 ? Style::strong : Style::plain},
         {chart[i], Style::chart}});
  }
}

void add_totals(Screen& screen, const FeedState& state) {
  const live::RunView& run = *state.run;
  const bool has_problem =
      run.silent_nodes + run.missing_nodes > 0 || run.state == live::Activity::interrupted;
  if (screen.height > 4)
    add_line(screen, run_phrase(run), has_problem ? Style::problem : Style::strong);
  add_power(screen, state, screen.height >= 20 ? 3 : 1);
  for (const std::string& line : energy_lines(run)) add_line(screen, line);
}

std::string notice_of(const FeedState& state, Nanos delay) {
  if (!state.problem.empty()) return "Not up to date: " + state.problem;
  if (delay > noticeable_delay)
    return fmt::format("Not up to date: no answer for {} s", delay / 1s);
  if (!state.run) return "Reading the run";
  if (state.run->loaded >= 1) return {};
  return "Not complete: " + loading_text(*state.run);
}

void add_tabs(Screen& screen, const Browser& browser) {
  const Place& place = browser.place();
  std::string path = place.host.empty() ? "" : place.host + " > ";
  if (place.rank) path += fmt::format("rank {} > ", *place.rank);
  const std::size_t warnings = browser.state().run ? browser.state().run->warnings.size() : 0;

  ScreenLine all{{widen(path), Style::strong}};
  ScreenLine only_chosen = all;
  std::size_t width = width_of(all.front().text);
  for (const Tab tab : place.tabs()) {
    const bool warns = tab == Tab::warnings && warnings > 0;
    Piece piece{widen(fmt::format(" {} {}{} ", all.size(), title_of(tab),
                                  warns ? fmt::format(" ({})", warnings) : "")),
                warns ? Style::problem : Style::plain};
    if (tab == place.tab) {
      piece.text.front() = L'[';
      piece.text.back() = L']';
      piece.style = Style::strong;
      only_chosen.push_back(piece);
    }
    width += width_of(piece.text);
    all.push_back(std::move(piece));
  }
  screen.lines.push_back(width <= screen.width ? all : only_chosen);
}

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
  const auto place_column = [&](std::size_t column, std::size_t kept_free) {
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
    place_column(column, 0);
  for (std::size_t column = 3; column < count; ++column)
    place_column(column, least_trend_width + column_gap);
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

/// The sheet's headings and as many of its rows as fit into `height` lines.
void add_sheet(Screen& screen, Browser& browser, std::size_t height) {
  const FeedState& state = browser.state();
  const Sheet& sheet = state.sheet;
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
    peaks[row.trend->key] = std::max(peaks[row.trend->key], peak_of(history_in(state, row.trend)));
    screen.request.trends.try_emplace(*row.trend, layout.trend_width);
  }
  const SheetRow* chosen = &sheet.rows[browser.chosen_row()];
  for (const SheetRow& row : rows) {
    const Style style = row.has_problem ? Style::problem : Style::plain;
    const double peak = row.trend ? peaks[row.trend->key] : 0;
    screen.lines.push_back(
        {{cells_text(sheet, layout,
                     [&](std::size_t column) { return widen(row.cells[column].text); }),
          &row == chosen ? Style::chosen : style},
         {sparkline(history_in(state, row.trend), peak, layout.trend_width, 1).front(),
          Style::chart}});
  }
}

void add_footer(Screen& screen, const Browser& browser) {
  const std::size_t count = browser.has_sheet() ? browser.state().sheet.rows.size() : 0;
  const std::string position =
      count > 1 ? fmt::format(" {}/{}", browser.chosen_row() + 1, count) : "";
  screen.lines.resize(screen.height - 1);
  screen.lines.push_back({{fit(L"q quit  ? keys  Enter open  Esc back  Tab table  s sort",
                               screen.width - std::min(screen.width, position.size())),
                           Style::faint},
                          {widen(position), Style::faint}});
}

}  // namespace

std::string run_phrase(const live::RunView& run) {
  std::string text = fmt::format("{}: {}", run.name.empty() ? run.id : run.name, state_text(run));
  text += fmt::format(", {}, {}", format_seconds(run.duration_s), count_of(run.node_count, "node"));
  if (run.silent_nodes > 0) text += fmt::format(", {} silent", run.silent_nodes);
  if (run.missing_nodes > 0) text += fmt::format(", {} missing", run.missing_nodes);
  return fmt::format("{}, {} ({})", text, count_of(run.rank_count, "rank"), run.id);
}

std::vector<std::string> energy_lines(const live::RunView& run) {
  const analysis::Energy& share = run.job_share.energy;
  if (!run.is_shared)
    return {fmt::format("Energy  {}, {}", joules_phrase(share), basis_phrase(share))};
  return {fmt::format("Energy  {}, the job's share, {}", joules_phrase(share), basis_phrase(share)),
          fmt::format("        {} with others{}", joules_phrase(run.energy),
                      run.watts ? ", " + power_phrase(run.watts, run.energy) + " now" : "")};
}

Screen compose_screen(Browser& browser, Nanos delay, std::size_t width, std::size_t height) {
  Screen screen{.width = width, .height = height, .request = {browser.place()}};
  if (browser.shows_help()) {
    for (const auto& [keys, meaning] : key_help)
      add_line(screen, fmt::format("{:<13}{}", keys, meaning));
    return screen;
  }
  const FeedState& state = browser.state();
  if (const std::string notice = notice_of(state, delay); !notice.empty()) {
    add_line(screen, notice, Style::problem);
  }
  if (state.run) add_totals(screen, state);
  if (height >= 16) screen.lines.emplace_back();
  add_tabs(screen, browser);
  const bool has_footer = height >= 10;
  const std::size_t taken = screen.lines.size() + (has_footer ? 1 : 0);
  if (browser.has_sheet() && height > taken) add_sheet(screen, browser, height - taken);
  if (has_footer) add_footer(screen, browser);
  return screen;
}

}  // namespace jobwatt::views::top
