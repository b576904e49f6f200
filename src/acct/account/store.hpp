#pragma once

#include <span>

#include "acct/account/database.hpp"
#include "acct/spool/job_record.hpp"

namespace jobwatt {

/// Enters records in one transaction, and returns by how many the jobs grew. Storing one again
/// changes nothing. Throws Error.
std::int64_t store_records(Database& database, std::span<const JobRecord> records);

/// As many as a transaction should take, so that other writers get their turn.
inline constexpr std::size_t records_at_once = 2000;

}  // namespace jobwatt
