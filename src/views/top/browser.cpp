#include "views/top/browser.hpp"

#include <algorithm>
#include <utility>

namespace jobwatt::views::top {
namespace {

std::size_t cycled(std::ptrdiff_t index, std::ptrdiff_t step, std::ptrdiff_t count) {
  return (index + step + count) % count;
}

}  // namespace

void Browser::take(FeedState state) {
  state_ = std::move(state);
  sort();
}

void Browser::act(KeyAction action) {
  if (std::exchange(shows_help_, false)) return;
  const std::vector<SheetRow>& rows = state_.sheet.rows;
  switch (action) {
    using enum KeyAction;
    case up:
      return move_by(-1);
    case down:
      return move_by(1);
    case page_up:
      return move_by(-page_);
    case page_down:
      return move_by(page_);
    case first:
      return move_by(-std::ssize(rows));
    case last:
      return move_by(std::ssize(rows));
    case enter:
      if (!has_sheet() || rows.empty() || !rows[chosen_row()].inside) return;
      move_by(0);
      path_.push_back({*rows[chosen_row()].inside});
      return;
    case back:
      if (path_.size() > 1) path_.pop_back();
      return;
    case next_tab:
      return cycle_tab(1);
    case previous_tab:
      return cycle_tab(-1);
    case next_column:
      return cycle_column(1);
    case previous_column:
      return cycle_column(-1);
    case reverse:
      orders_[place().tab].reversed = !order().reversed;
      return sort();
    case next_counter:
      return cycle_counter();
    case help:
      shows_help_ = true;
  }
}

void Browser::choose_tab(std::size_t index) {
  shows_help_ = false;
  const std::vector<Tab> tabs = place().tabs();
  if (index >= tabs.size()) return;
  Place chosen = place();
  chosen.tab = tabs[index];
  path_.back() = {chosen};
}

std::size_t Browser::scroll_within(std::size_t height) {
  height = std::max<std::size_t>(height, 1);
  page_ = static_cast<std::ptrdiff_t>(height);
  const std::size_t chosen = chosen_row();
  const std::size_t count = state_.sheet.rows.size();
  std::size_t& first = path_.back().first_row;
  first = std::min({first, chosen, count - std::min(count, height)});
  if (chosen >= first + height) first = chosen + 1 - height;
  return first;
}

SortOrder Browser::order() const {
  const auto order = orders_.find(place().tab);
  return order == orders_.end() ? SortOrder{} : order->second;
}

std::size_t Browser::chosen_row() const {
  const std::vector<SheetRow>& rows = state_.sheet.rows;
  const auto row = std::ranges::find(rows, path_.back().row_id, &SheetRow::id);
  return row == rows.end() ? 0 : row - rows.begin();
}

void Browser::move_by(std::ptrdiff_t rows) {
  const std::vector<SheetRow>& all = state_.sheet.rows;
  if (!has_sheet() || all.empty()) return;
  const std::ptrdiff_t wanted = static_cast<std::ptrdiff_t>(chosen_row()) + rows;
  path_.back().row_id = all[std::clamp<std::ptrdiff_t>(wanted, 0, std::ssize(all) - 1)].id;
}

void Browser::cycle_tab(std::ptrdiff_t step) {
  const std::vector<Tab> tabs = place().tabs();
  choose_tab(cycled(std::ranges::find(tabs, place().tab) - tabs.begin(), step, std::ssize(tabs)));
}

void Browser::cycle_column(std::ptrdiff_t step) {
  if (!has_sheet()) return;
  orders_[place().tab] = {
      cycled(static_cast<std::ptrdiff_t>(order().column), step, std::ssize(state_.sheet.headings))};
  sort();
}

void Browser::cycle_counter() {
  if (!state_.run || state_.run->counters.empty()) return;
  const std::vector<live::CounterView>& counters = state_.run->counters;
  std::string& name = path_.back().place.counter;
  const auto shown = std::ranges::find(counters, name, &live::CounterView::name);
  const std::ptrdiff_t index = shown == counters.end() ? 0 : shown - counters.begin();
  name = counters[cycled(index, 1, std::ssize(counters))].name;
}

void Browser::sort() {
  if (!has_sheet()) return;
  // Rows that are equal keep one order, whatever they were sorted by before.
  state_.sheet.sort_by(0, false);
  state_.sheet.sort_by(order().column, order().reversed);
}

}  // namespace jobwatt::views::top
