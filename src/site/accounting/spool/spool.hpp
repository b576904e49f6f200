#pragma once

#include <span>
#include <vector>

#include "base/files.hpp"
#include "settings/settings.hpp"
#include "site/accounting/spool/job_record.hpp"

namespace jobwatt::site {

/// Where a site's account is unless settings say otherwise.
inline constexpr const char* site_account_folder = "/var/lib/jobwatt";

std::string site_database(const Settings& settings);
fs::path site_spool(const Settings& settings);

/// Makes a file in the spool that survives a power cut. Throws Error.
void save_in_spool(const fs::path& spool, std::span<const JobRecord> records);

/// The oldest first.
std::vector<fs::path> waiting_in(const fs::path& spool);

}  // namespace jobwatt::site
