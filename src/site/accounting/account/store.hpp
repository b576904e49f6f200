#pragma once

#include <set>
#include <span>

#include "site/accounting/account/database.hpp"
#include "site/accounting/spool/job_record.hpp"

namespace jobwatt::site {

struct StoreResult {
  std::int64_t growth = 0;  ///< Of the number of jobs.
  /// The jobs whose figures come from another record than the one that was stored.
  std::set<std::string> overruled;

  void add(StoreResult more);
};

/// Enters records in one transaction. Storing one again changes nothing. Throws Error.
StoreResult store_records(Database& database, std::span<const JobRecord> records);

/// As many as a transaction should take, so that other writers get their turn.
inline constexpr std::size_t records_at_once = 2000;

}  // namespace jobwatt::site
