#include "site/hooks/node_spool.hpp"

#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "site/hooks/log.hpp"

namespace jobwatt::site {
namespace {

/// NAME.APID, from a job that never had its epilog.
void trim_staged_files(const Site& site) {
  const std::vector<SpooledJob> jobs = spooled_jobs(site);
  for (const std::string& name : list_folder(site.plugins.spool)) {
    const Nanos age = age_of(site.plugins.spool / name).value_or(0s);
    if (!contains(name, ".") || !parse_integer(name.substr(name.rfind('.') + 1))) continue;
    // It may be of a job that has run for all that time.
    const auto may_own = [&](const SpooledJob& job) { return age_of(job.job_file()) > age - 1h; };
    if (spool_limits(site).is_too_old(age) && std::ranges::none_of(jobs, may_own)) {
      ::unlink((site.plugins.spool / name).c_str());
    }
  }
}

}  // namespace

Descriptor SpooledJob::join() const {
  // One that has claimed the folder may be about to remove it.
  for (int tries = 0; tries < 3; ++tries) {
    make_folder(folder.parent_path());
    make_folder(folder);
    Descriptor lock = take_lock(folder / "lock", Lock::shared, after(2s));
    if (lock && path_exists(folder / "lock")) return lock;
  }
  throw Error(cannot("lock", folder));
}

Descriptor SpooledJob::claim(Deadline deadline) const {
  return take_lock(folder / "lock", Lock::exclusive, deadline);
}

void SpooledJob::remove() const {
  std::error_code problem;
  fs::remove_all(folder, problem);
  if (problem) log_line(cannot("remove", folder, problem.value()));
}

std::vector<SpooledJob> spooled_jobs(const Site& site) {
  std::vector<SpooledJob> jobs;
  for (const std::string& key : list_folder(site.spool() / "jobs")) jobs.emplace_back(site, key);
  return jobs;
}

Limits spool_limits(const Site& site) {
  return {site.settings.spool_max_mib, site.settings.spool_max_days};
}

std::uint64_t trim_spool(const Site& site) {
  const auto drop = [&](const fs::path& folder, bool is_old) {
    const SpooledJob job(site, folder.filename());
    const Descriptor claimed = job.claim(after(0s));
    if (!claimed) return false;
    log_line(fmt::format("job {}: dropped from the spool, by {}; {}", folder.filename().native(),
                         is_old ? "spool-max-days" : "spool-max-mib",
                         path_exists(job.delivered()) ? "the user gets no records of it"
                                                      : "the account lacks this node"));
    job.remove();
    return true;
  };
  const std::uint64_t bytes = enforce_limits(site.spool() / "jobs", spool_limits(site), drop);
  trim_staged_files(site);
  return bytes;
}

}  // namespace jobwatt::site
