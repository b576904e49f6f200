#include "measure/sampler/moved_files.hpp"

#include <sys/stat.h>

#include <cerrno>

#include <fmt/format.h>

namespace jobwatt::measure {
namespace {

/// In a linked work tree or a submodule, ".git" is a file that says where the repository is.
fs::path git_folder_of(const fs::path& work_tree) {
  constexpr std::string_view prefix = "gitdir: ";
  const std::string link = read_trimmed(work_tree / ".git").value_or("");
  const fs::path own = work_tree / (link.starts_with(prefix) ? link.substr(prefix.size()) : ".git");
  return own / read_trimmed(own / "commondir").value_or(".");
}

bool has_changed(const fs::path& file, WallTime since) {
  struct stat status{};
  return ::stat(file.c_str(), &status) == 0 && to_wall_time(status.st_mtim) >= since;
}

}  // namespace

fs::path kernel_name_of(const Descriptor& file) {
  std::error_code unknown;
  return fs::read_symlink(fmt::format("/proc/self/fd/{}", file.get()), unknown);
}

std::optional<std::uint64_t> cached_size_of(const Descriptor& file) {
  struct statx status{};
  const bool is_known =
      statx(file.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE, &status) == 0;
  return is_known ? std::optional(status.stx_size) : std::nullopt;
}

FileAtPath file_at(const fs::path& path, const Descriptor& file) {
  struct stat there{};
  if (::stat(path.c_str(), &there) != 0) {
    return errno == ENOENT || errno == ENOTDIR ? FileAtPath::none : FileAtPath::unknown;
  }
  struct stat ours{};
  const bool is_same =
      ::fstat(file.get(), &ours) == 0 && ours.st_dev == there.st_dev && ours.st_ino == there.st_ino;
  return is_same ? FileAtPath::this_file : FileAtPath::another_file;
}

std::optional<fs::path> find_moved_recording(const fs::path& former, const Descriptor& file) {
  if (struct stat ours{}; ::fstat(file.get(), &ours) != 0 || ours.st_nlink == 0) return {};
  fs::path named = kernel_name_of(file);
  if (named.extension() == former.extension() && file_at(named, file) == FileAtPath::this_file) {
    return named;
  }
  // The kernel does not learn of a move that another node made, which is mostly a new run id.
  const fs::path runs = former.parent_path().parent_path();
  for (const std::string& name : list_folder(runs)) {
    fs::path candidate = runs / name / former.filename();
    if (file_at(candidate, file) == FileAtPath::this_file) return candidate;
  }
  return std::nullopt;
}

bool may_be_in_git_stash(const fs::path& path, WallTime since) {
  std::error_code absent;
  for (fs::path folder = path; folder.has_relative_path();) {
    folder = folder.parent_path();
    if (!fs::exists(folder / ".git", absent)) continue;
    const fs::path git = git_folder_of(folder);
    return has_changed(git / "logs/refs/stash", since) ||
           has_changed(git / "reftable/tables.list", since);
  }
  return false;
}

}  // namespace jobwatt::measure
