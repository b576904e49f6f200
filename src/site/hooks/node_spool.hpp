#pragma once

#include <string>
#include <vector>

#include "site/hooks/folders.hpp"
#include "site/hooks/site.hpp"

namespace jobwatt::site {

/// A job's folder in a node's spool. Whoever works for the job holds its lock, shared; when nobody
/// does, the job has ended here, in whatever way, and is ready to be delivered.
struct SpooledJob {
  SpooledJob(const Site& site, const std::string& key) : folder(site.spool() / "jobs" / key) {}

  fs::path folder;

  fs::path job_file() const { return folder / "job"; }
  fs::path runs() const { return folder / "runs"; }
  /// Its files have gone to the gather folder, and it waits for the user's records.
  fs::path delivered() const { return folder / "delivered"; }

  /// Makes the folder if need be. Throws Error.
  Descriptor join() const;
  /// Empty if someone still works for the job at the deadline.
  Descriptor claim(Deadline deadline) const;
  void remove() const;
};

std::vector<SpooledJob> spooled_jobs(const Site& site);

/// Drops ended jobs, and what their plugins left, by the site's limits. Returns the bytes that
/// remain.
std::uint64_t trim_spool(const Site& site);
Limits spool_limits(const Site& site);

}  // namespace jobwatt::site
