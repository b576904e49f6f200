#pragma once

#include <string>
#include <vector>

#include "views/list/columns.hpp"

namespace jobwatt::views::list {

/// One --where.
struct Condition {
  std::string column;
  std::string relation;  ///< =, !=, <, <=, > or >=
  std::string value;

  /// Throws UsageError.
  static Condition parse(std::string_view text);
};

/// The flags of `jobwatt list`. The last three have names of columns, with commas between them.
struct Request {
  std::vector<Condition> where;
  std::string sort;
  std::string columns;
  std::string by;
};

/// The runs that are alike in the columns of --by.
struct Group {
  const Row* first = nullptr;
  std::vector<const Row*> counted;  ///< Those that succeeded. One that stops early uses less.
  std::size_t left_out = 0;

  /// Over all their rounds. The interval is absent for a single one.
  struct Mean {
    double value = 0;
    std::optional<double> half_width;
  };
  std::optional<Mean> mean(const Column& column) const;
  std::size_t rounds() const;
  /// Of the mean round.
  analysis::Energy share() const;
  /// Whether they differ in what their energy covers, or in how it is known.
  bool mixes_bases() const;
};

/// The runs that were asked for, in their order. Its parts point into each other.
struct Listing {
  /// Throws UsageError.
  Listing(std::vector<Row> all_rows, const Request& request);
  Listing(const Listing&) = delete;
  Listing& operator=(const Listing&) = delete;

  std::vector<Row> rows;
  Columns columns;
  std::vector<const Row*> selected;
  std::vector<const Column*> chosen;  ///< By --columns.
  std::vector<const Column*> keys;    ///< By --by.
  std::vector<Group> groups;
  std::string why_empty;  ///< If --where has left no run.
};

}  // namespace jobwatt::views::list
