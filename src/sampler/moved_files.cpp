#include "sampler/moved_files.hpp"

#include <sys/stat.h>

#include <cerrno>

#include <fmt/format.h>

namespace jobwatt {

fs::path kernel_name_of(const Descriptor& file) {
  std::error_code unknown;
  return fs::read_symlink(fmt::format("/proc/self/fd/{}", file.get()), unknown);
}

Occupant occupant_of(const fs::path& path, const Descriptor& file) {
  struct stat there{};
  if (::stat(path.c_str(), &there) != 0) {
    return errno == ENOENT || errno == ENOTDIR ? Occupant::none : Occupant::unknown;
  }
  struct stat ours{};
  const bool is_same =
      ::fstat(file.get(), &ours) == 0 && ours.st_dev == there.st_dev && ours.st_ino == there.st_ino;
  return is_same ? Occupant::this_file : Occupant::another_file;
}

std::optional<fs::path> find_moved_recording(const fs::path& former, const Descriptor& file) {
  if (struct stat ours{}; ::fstat(file.get(), &ours) != 0 || ours.st_nlink == 0) return {};
  const fs::path named = kernel_name_of(file);
  if (named.extension() == former.extension() && occupant_of(named, file) == Occupant::this_file) {
    return named;
  }
  // The kernel does not learn of a move that another node made, which is mostly a new run id.
  const fs::path runs = former.parent_path().parent_path();
  for (const std::string& name : list_folder(runs)) {
    fs::path candidate = runs / name / former.filename();
    if (occupant_of(candidate, file) == Occupant::this_file) return candidate;
  }
  return std::nullopt;
}

bool may_be_in_git_stash(const fs::path& path) {
  std::error_code absent;
  for (fs::path folder = path; folder.has_relative_path();) {
    folder = folder.parent_path();
    const fs::path git = folder / ".git";
    if (!fs::exists(git, absent)) continue;
    // A linked work tree, a submodule and a reftable keep the stash where it is not looked for.
    return !fs::is_directory(git / "refs/heads", absent) ||
           fs::exists(git / "logs/refs/stash", absent);
  }
  return false;
}

}  // namespace jobwatt
