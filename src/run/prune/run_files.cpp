#include "run/prune/run_files.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "recording/own_files.hpp"

namespace jobwatt::run::prune {
namespace {

/// No id has a "~", so no command takes such a folder for a run.
constexpr std::string_view remains_prefix = ".pruned~";

bool matches_any(const fs::path& path, const auto& patterns) {
  return std::ranges::any_of(patterns, [&](const char* pattern) {
    return ::fnmatch(pattern, path.c_str(), FNM_PATHNAME | FNM_PERIOD) == 0;
  });
}

bool is_made_by_jobwatt(const fs::path& run, const fs::path& path, mode_t mode) {
  if (S_ISDIR(mode)) return path.empty() || matches_any(path, recording::own_folders);
  if (!S_ISREG(mode)) return false;
  if (path == recording::ignore_file) {
    return read_file(run / path, recording::ignore_file_title.size()) ==
           recording::ignore_file_title;
  }
  return matches_any(path, recording::own_files) ||
         matches_any(path, recording::own_files_in_folders);
}

/// An empty `path` is the run's folder itself.
std::string obstacle_at(const fs::path& run, const fs::path& path, struct stat& status) {
  const fs::path whole = path.empty() ? run : run / path;
  const std::string name = path.empty() ? "its folder" : path.native();
  const auto unreadable = [&] { return cannot("read", name); };
  if (::lstat(whole.c_str(), &status) != 0) return unreadable();
  if (S_ISLNK(status.st_mode)) return name + " is a symbolic link";
  if (status.st_uid != geteuid()) return name + " belongs to another user";
  if (!is_made_by_jobwatt(run, path, status.st_mode)) return "jobwatt did not make " + name;
  if ((status.st_mode & S_IWUSR) == 0) return name + " is write-protected";
  return ::access(whole.c_str(), R_OK) == 0 ? "" : unreadable();
}

// NOLINTNEXTLINE(misc-no-recursion): a run's own folders have no folders in them
void add_entry(const fs::path& run, const fs::path& path, RunFiles& files) {
  struct stat status{};
  std::string obstacle = obstacle_at(run, path, status);
  const bool is_folder = S_ISDIR(status.st_mode);
  if (is_folder && obstacle.empty()) {
    for (const std::string& name : list_folder(run / path)) add_entry(run, path / name, files);
  }
  // A report writes the summary anew, which changes nothing of the run.
  if (!is_folder && path.extension() != ".jws")
    files.changed = std::max(files.changed, to_wall_time(status.st_mtim));
  if (is_folder || status.st_nlink == 1)
    files.bytes += 512 * static_cast<std::uint64_t>(status.st_blocks);
  if (files.obstacle.empty()) files.obstacle = std::move(obstacle);
  if (!path.empty()) files.entries.push_back({path, is_folder});
}

}  // namespace

RunFiles RunFiles::of(const fs::path& run) {
  RunFiles files;
  add_entry(run, {}, files);
  return files;
}

bool RunFiles::has(const fs::path& path) const {
  return std::ranges::find(entries, path, &Entry::path) != entries.end();
}

void remove_run(const fs::path& run, const RunFiles& planned) {
  const auto check_unchanged = [&](const fs::path& folder) {
    RunFiles now = RunFiles::of(folder);
    return now.obstacle.empty() && now.changed == planned.changed ? std::optional(std::move(now))
                                                                  : std::nullopt;
  };
  const fs::path hidden = run.parent_path() / fmt::format("{}{}", remains_prefix, random_hex(12));
  if (check_unchanged(run)) {
    if (::rename(run.c_str(), hidden.c_str()) != 0) throw Error(cannot("remove", run));
    // A launch under the same id may have come in between.
    if (const auto files = check_unchanged(hidden)) return remove_files(hidden, *files);
    if (::rename(hidden.c_str(), run.c_str()) != 0 && errno != ENOENT)
      throw Error(cannot(fmt::format("move {} back to", hidden.native()), run));
  }
  throw Error(run.native() + " changed while prune was running, and is left alone");
}

std::vector<fs::path> remains_in(const fs::path& folder) {
  std::vector<fs::path> remains;
  for (const std::string& name : list_folder(folder)) {
    if (name.starts_with(remains_prefix)) remains.push_back(folder / name);
  }
  return remains;
}

void remove_files(const fs::path& run, const RunFiles& files) {
  // Another prune may be removing the same.
  const auto check = [](bool succeeded, const fs::path& path) {
    if (!succeeded && errno != ENOENT) throw Error(cannot("remove", path));
  };
  const Descriptor folder = Descriptor::open(run, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (!folder) return check(false, run);
  for (const auto& [path, is_folder] : files.entries)
    check(::unlinkat(folder.get(), path.c_str(), is_folder ? AT_REMOVEDIR : 0) == 0, run / path);
  check(::rmdir(run.c_str()) == 0, run);
}

}  // namespace jobwatt::run::prune
