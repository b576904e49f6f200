#pragma once

#include <string_view>
#include <vector>

#include "site/hooks/gather_dir.hpp"

// Users read their own jobs where they lie in gather-dir. An ACL opens a job's folder to its user
// alone, and gather-dir/users/UID has a link to each of that user's runs.

namespace jobwatt::site {

/// As the gather user, whenever files have arrived. Throws Error.
void open_to_its_user(const Site& site, const GatheredJob& gathered, const SiteJob& job);

/// Before a job's folder is removed.
void remove_link_to(const Site& site, const GatheredJob& gathered, const SiteJob& job);

/// What site mode has measured and this user may read, of a job, an array, one of its tasks or a
/// heterogeneous job.
std::vector<fs::path> site_runs_of_job(const Settings& settings, std::string_view id);

/// The same for the id of a job's run or of a step's: "lumi-4711", "lumi-4711.0".
std::vector<fs::path> site_run_with_id(const Settings& settings, std::string_view id);

}  // namespace jobwatt::site
