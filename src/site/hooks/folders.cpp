#include "site/hooks/folders.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/error.hpp"

namespace jobwatt::site {
namespace {

struct FolderUse {
  fs::path folder;
  std::uint64_t bytes = 0;
  WallTime changed;
};

// NOLINTNEXTLINE(misc-no-recursion): a path's length is limited
void add_use(FolderUse& use, const fs::path& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return;
  use.bytes += status.st_blocks * std::uint64_t{512};
  use.changed = std::max(use.changed, to_wall_time(status.st_mtim));
  if (!S_ISDIR(status.st_mode)) return;
  for (const std::string& name : list_folder(path)) add_use(use, path / name);
}

}  // namespace

Descriptor take_lock(const fs::path& file, Lock kind, Deadline deadline) {
  Descriptor lock = Descriptor::open(file, O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
  // Lustre may be mounted without locks, and then the work has to be done without one.
  const auto is_ours = [&] {
    return ::flock(lock.get(), (kind == Lock::shared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0 ||
           errno != EWOULDBLOCK;
  };
  if (lock && !poll_until(deadline, 100ms, is_ours)) lock.close();
  return lock;
}

bool path_exists(const fs::path& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0;
}

void make_folder(const fs::path& folder) {
  if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) throw Error(cannot("make", folder));
}

void make_empty_file(const fs::path& file) {
  if (!Descriptor::open(file, O_WRONLY | O_CREAT | O_NOFOLLOW, 0600))
    throw Error(cannot("write", file));
}

std::optional<Nanos> age_of(const fs::path& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return std::nullopt;
  return std::chrono::system_clock::now() - to_wall_time(status.st_mtim);
}

std::uint64_t enforce_limits(const fs::path& parent, const Limits& limits,
                             const std::function<bool(const fs::path&, bool)>& remove) {
  std::vector<FolderUse> uses;
  std::uint64_t bytes = 0;
  for (const std::string& name : list_folder(parent)) {
    FolderUse& use = uses.emplace_back(FolderUse{.folder = parent / name});
    add_use(use, use.folder);
    bytes += use.bytes;
  }
  std::ranges::sort(uses, {}, &FolderUse::changed);
  const WallTime now = std::chrono::system_clock::now();
  for (const FolderUse& use : uses) {
    const bool is_old = limits.is_too_old(now - use.changed);
    if ((is_old || limits.is_too_large(bytes)) && remove(use.folder, is_old)) bytes -= use.bytes;
  }
  return bytes;
}

bool poll_until(Deadline deadline, Nanos longest_pause, const std::function<bool()>& is_done) {
  for (Nanos pause = 1ms; !is_done(); pause = std::min(pause * 3 / 2, longest_pause)) {
    if (passed(deadline)) return false;
    std::this_thread::sleep_until(std::min(after(pause), deadline));
  }
  return true;
}

}  // namespace jobwatt::site
