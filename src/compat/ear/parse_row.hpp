#pragma once

#include "compat/ear/columns.hpp"
#include "compat/ear/row_reader.hpp"

// Each reads the row that the table is at, and throws Error for a value that cannot be right.

namespace jobwatt::compat::ear {

/// Some loops of EAR 3 name no job.
inline constexpr std::int64_t unknown_job = -1;

struct RowOwner {
  std::int64_t job = 0;
  std::string host;
  AppId id;
};

/// A row of eacct's summary. Without a host, it is the mean of `nodes` that it does not name.
struct SummaryRow {
  RowOwner owner;
  int nodes = 1;
  AppRow row;
};

SummaryRow parse_summary(RowReader& table);
RowOwner parse_owner(const RowReader& table);
AppRow parse_app(RowReader& table, const AppId& id);
LoopRow parse_loop(RowReader& table);

}  // namespace jobwatt::compat::ear
