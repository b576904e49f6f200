#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace jobwatt {

/// A table with a column of times, as a logger or a spreadsheet saves it: with commas, semicolons,
/// tabs or blanks, a title above its header, empty rows, and its rows in any order.
struct TimeTable {
  struct Row {
    int line = 0;
    WallTime time;  ///< In UTC if the table `has_zone`, and otherwise as it is written.
    std::vector<std::string> cells;  ///< As many as there are headings.
  };

  std::string name;                   ///< For messages.
  std::vector<std::string> headings;  ///< Each is empty if there is no header.
  std::vector<std::size_t> columns;   ///< Those that do not give the time.
  std::vector<Row> rows;              ///< By time. There is at least one.
  bool has_zone = false;
  bool has_decimal_commas = false;

  /// Throws Error that names the line and the cause.
  static TimeTable parse(std::string_view text, std::string name);

  /// "name:line", for messages.
  std::string place(const Row& row) const;

  struct Number {
    double value;
    std::string unit;  ///< As in "250.3 W"; often empty.
  };
  /// Nothing for an empty cell, "N/A" and the like. Throws Error for any other text.
  std::optional<Number> number(const Row& row, std::size_t column) const;
};

inline constexpr std::size_t largest_time_table_bytes = std::size_t{1} << 28;

}  // namespace jobwatt
