#include "site/hooks/user_access.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "recording/run_folder.hpp"

namespace jobwatt::site {
namespace {

fs::path links_of_user(const fs::path& gather_dir, uid_t user) {
  return gather_dir / "users" / std::to_string(user);
}

void add_permissions(const fs::path& path, mode_t bits) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || (status.st_mode & bits) == bits) return;
  if (::chmod(path.c_str(), status.st_mode | bits) != 0) throw Error(cannot("open to users", path));
}

/// The folders of all jobs for the gather user and for root, and of their own for other users.
std::vector<GatheredJob> readable_jobs(const Settings& settings) {
  const fs::path gather_dir = gather_dir_of(settings);
  std::vector<std::string> names = list_folder(gather_dir / "jobs");
  if (names.empty()) names = list_folder(links_of_user(gather_dir, ::getuid()));
  std::vector<GatheredJob> jobs;
  jobs.reserve(names.size());
  for (const std::string& name : names) {
    // Any other is that of an earlier job with the same id.
    if (is_identifier(name)) jobs.emplace_back(gather_dir / "jobs" / name);
  }
  return jobs;
}

}  // namespace

void open_to_its_user(const Site& site, const GatheredJob& gathered, const SiteJob& job) {
  constexpr mode_t pass = 0011;
  constexpr mode_t read = 0044;
  // The wider modes inside matter only to the one user whom this ACL lets in.
  run::restrict_to_user(gathered.folder, job.uid());
  add_permissions(gathered.job_file(), read);
  add_permissions(gathered.runs(), read | pass);
  for (const std::string& name : list_folder(gathered.runs())) {
    const fs::path run = gathered.runs() / name;
    add_permissions(run, read | pass);
    for (const fs::path& recording : recording::recordings_in(run)) {
      add_permissions(recording, read);
      add_permissions(recording::summary_path(recording), read);
    }
  }

  const fs::path links = links_of_user(site.gather_dir, job.uid());
  make_folder(links.parent_path());
  make_folder(links);
  run::restrict_to_user(links, job.uid());
  const fs::path link = links / job.key();
  if (::symlink(gathered.run_of(job).lexically_relative(links).c_str(), link.c_str()) != 0 &&
      errno != EEXIST) {
    throw Error(cannot("make", link));
  }
  for (const fs::path& way :
       {links.parent_path(), gathered.folder.parent_path(), site.gather_dir}) {
    add_permissions(way, pass);
  }
}

void remove_link_to(const Site& site, const GatheredJob& gathered, const SiteJob& job) {
  const fs::path link = links_of_user(site.gather_dir, job.uid()) / job.key();
  // The link is a later job's if that has the same id and the same user.
  const auto later = SiteJob::load(GatheredJob(site, job.key()).job_file());
  if (gathered.folder.filename() == job.key() || !later || later->uid() != job.uid()) {
    ::unlink(link.c_str());
  }
}

std::vector<fs::path> site_runs_of_job(const Settings& settings, std::string_view id) {
  std::vector<fs::path> runs;
  for (const GatheredJob& gathered : readable_jobs(settings)) {
    const auto job = SiteJob::load(gathered.job_file());
    if (job && job->is_part_of(id)) runs.push_back(gathered.run_of(*job));
  }
  return runs;
}

std::vector<fs::path> site_run_with_id(const Settings& settings, std::string_view id) {
  if (!is_identifier(id)) return {};
  for (const std::string_view key : {id, id.substr(0, id.rfind('.'))}) {
    const fs::path run = GatheredJob(gather_dir_of(settings) / "jobs" / key).runs() / id;
    if (::access(run.c_str(), R_OK) == 0) return {run};
  }
  return {};
}

}  // namespace jobwatt::site
