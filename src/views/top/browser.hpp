#pragma once

#include <map>
#include <string>
#include <vector>

#include "views/top/feed.hpp"

namespace jobwatt::views::top {

enum class KeyAction {
  up,
  down,
  page_up,
  page_down,
  first,
  last,
  enter,
  back,
  next_tab,
  previous_tab,
  next_column,
  previous_column,
  reverse,
  next_counter,
  help,
};

struct SortOrder {
  std::size_t column = 0;
  bool reversed = false;
};

/// Where the user is and how they got there.
class Browser {
 public:
  void take(FeedState state);
  void act(KeyAction action);
  /// Counted from 0.
  void choose_tab(std::size_t index);
  /// Scrolls so that the chosen row is among that many, and returns the first of them.
  std::size_t scroll_within(std::size_t height);

  const FeedState& state() const { return state_; }
  const Place& place() const { return path_.back().place; }
  /// Whether the feed has delivered the sheet of the current place.
  bool has_sheet() const { return state_.place == place(); }
  SortOrder order() const;
  std::size_t chosen_row() const;
  bool shows_help() const { return shows_help_; }

 private:
  struct Visit {
    Place place;
    std::string row_id;  ///< Until a row is chosen, it is whichever is first.
    std::size_t first_row = 0;
  };

  void move_by(std::ptrdiff_t rows);
  void cycle_tab(std::ptrdiff_t step);
  void cycle_column(std::ptrdiff_t step);
  void cycle_counter();
  void sort();

  FeedState state_;
  std::vector<Visit> path_{1};
  std::map<Tab, SortOrder> orders_{{Tab::regions, {1}}};
  std::ptrdiff_t page_ = 1;
  bool shows_help_ = false;
};

}  // namespace jobwatt::views::top
