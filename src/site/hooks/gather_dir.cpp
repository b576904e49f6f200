#include "site/hooks/gather_dir.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include <fmt/format.h>

#include "base/error.hpp"
#include "run/plugins/trust.hpp"
#include "site/hooks/log.hpp"

namespace jobwatt::site {

void prepare_gather_dir(const Site& site) {
  run::prepare_own_folder(site.gather_dir);
  if (const auto reason = run::why_unsafe_to_write_in(site.gather_dir)) {
    throw Error(fmt::format("{} is not safe to use: {}", site.gather_dir.native(), *reason));
  }
  for (const fs::path& folder : {site.gather_dir / "jobs", site.gather_dir / "pending"}) {
    make_folder(folder);
    struct stat status{};
    if (::lstat(folder.c_str(), &status) != 0) throw Error(cannot("use", folder));
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 0026) != 0) {
      throw Error(
          fmt::format("{} must be a folder that {} owns and others cannot read (mode 700 or 711)",
                      folder.native(), site.gather_user));
    }
  }
}

void make_gather_dir_for(const Site& site, const run::UserIds& owner) {
  if (geteuid() != 0 || path_exists(site.gather_dir)) return;
  const mode_t mask = ::umask(022);
  std::error_code squashed;
  fs::create_directories(site.gather_dir.parent_path(), squashed);
  ::umask(mask);
  if (run::why_not_root_controlled(site.gather_dir.parent_path()) ||
      ::mkdir(site.gather_dir.c_str(), 0700) != 0)
    return;
  if (::lchown(site.gather_dir.c_str(), owner.uid, owner.gid) != 0)
    ::rmdir(site.gather_dir.c_str());
}

void enter_gather_dir(const Site& site) {
  const run::UserIds user = run::UserIds::of(site.gather_user);
  make_gather_dir_for(site, user);
  become_user(user);

  prepare_gather_dir(site);
  log_in(site.gather_dir);
}

void GatheredJob::make() const {
  for (const fs::path& each : {folder, arrivals(), runs()}) make_folder(each);
}

std::vector<std::string> GatheredJob::arrived_nodes() const {
  std::vector<std::string> names = list_folder(arrivals());
  std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
  return names;
}

std::vector<std::string> GatheredJob::missing_nodes(const SiteJob& job) const {
  const std::vector<std::string> names = arrived_nodes();
  std::vector<std::string> missing = job.nodes();
  if (missing.empty() && names.empty()) return {"the job's node"};
  // The scheduler's names need not be the hosts' own.
  if (names.size() >= missing.size()) return {};
  const std::set<std::string> arrived(names.begin(), names.end());
  std::erase_if(missing, [&](const auto& node) { return arrived.contains(short_node_name(node)); });
  return missing;
}

}  // namespace jobwatt::site
