#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "settings/settings.hpp"
#include "site/accounting/spool/job_record.hpp"

// How site mode gets a job into the account. This layer links no database library: a job is saved
// in the folder `acct-spool`, and "jobwatt acct flush" moves it into `database`.
namespace jobwatt::site {

/// Where a site's account is unless settings say otherwise.
inline constexpr const char* site_account_folder = "/var/lib/jobwatt";

std::string site_database(const Settings& settings);
fs::path site_spool(const Settings& settings);

/// Makes a file in the spool that survives a power cut. Throws Error.
void save_in_spool(const fs::path& spool, std::span<const JobRecord> records);

/// The oldest first.
std::vector<fs::path> waiting_in(const fs::path& spool);

/// Moves what is in the spool into the database, which it makes if need be; so it also shows
/// whether the account works. Returns what went wrong, in which case the records wait for the next
/// call.
std::optional<std::string> flush_spool_within(Nanos limit, const Settings& settings) noexcept;

}  // namespace jobwatt::site
