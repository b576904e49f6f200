#pragma once

#include <optional>
#include <string>
#include <vector>

#include "views/live/run_source.hpp"

namespace jobwatt::views::top {

enum class Tab { nodes, ranks, threads, devices, regions, counters, warnings };

std::string_view title_of(Tab tab);

/// What is being looked at: the run, one node or one rank, and which of its tables.
struct Place {
  std::string host;
  std::optional<int> rank;
  Tab tab = Tab::nodes;
  std::string counter;  ///< The one shown beside ranks; by default the run's first.

  std::vector<Tab> tabs() const;
  bool operator==(const Place&) const = default;
};

/// The history that a sparkline shows.
struct Trend {
  std::string key;
  live::Measure view = live::Measure::value;
  std::string host;
  std::optional<int> rank;
  std::optional<int> thread;

  auto operator<=>(const Trend&) const = default;
};

struct Cell {
  std::string text;
  std::optional<double> number;  ///< To sort by.
};

struct SheetRow {
  std::string id;  ///< Stays the same while its figures change.
  std::vector<Cell> cells;
  std::optional<Trend> trend;
  std::optional<Place> inside;
  bool has_problem = false;
};

/// A table, with its most important columns first.
struct Sheet {
  /// One that starts with '>' is that of a column of numbers.
  std::vector<std::string> headings;
  std::string trend_heading;
  std::string if_empty;
  std::vector<SheetRow> rows;

  bool is_numeric(std::size_t column) const { return headings[column].starts_with('>'); }
  /// Numbers from the highest, names in their natural order; unknown figures last in any case.
  void sort_by(std::size_t column, bool reversed);
};

/// Throws Error.
Sheet sheet_at(const Place& place, const live::RunView& run, live::RunSource& source);

/// The job's share of the power where other work has a part of it, and else the hardware's.
Trend power_trend(const live::RunView& run, const std::string& host = "");

}  // namespace jobwatt::views::top
