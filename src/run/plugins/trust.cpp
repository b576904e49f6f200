#include "run/plugins/trust.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <deque>

#include <fmt/format.h>

#include "base/error.hpp"

namespace jobwatt::run {
namespace {

constexpr int most_links = 40;

struct Tolerance {
  uid_t owner = 0;          ///< Beside root.
  mode_t forbidden_bits{};  ///< In a sticky folder, others cannot replace what is not theirs.
};

std::optional<std::string> why_untrusted(const fs::path& path, const struct stat& status,
                                         const Tolerance& tolerance) {
  if (status.st_uid != 0 && status.st_uid != tolerance.owner) {
    return fmt::format("{} belongs to user {}", path.native(), status.st_uid);
  }
  const bool is_sticky = S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX) != 0;
  const mode_t open_bits = status.st_mode & tolerance.forbidden_bits;
  if (S_ISLNK(status.st_mode) || is_sticky || open_bits == 0) return std::nullopt;
  return fmt::format("{} can be written by {}", path.native(),
                     (open_bits & S_IWOTH) != 0 ? "everyone" : "its group");
}

/// Resolves the path as the kernel would, and checks every folder and link on the way.
std::optional<std::string> why_path_is_untrusted(const fs::path& path, const Tolerance& tolerance) {
  std::error_code unknown;
  const fs::path absolute = fs::absolute(path, unknown);
  std::deque<fs::path> ahead(absolute.begin(), absolute.end());
  fs::path reached;
  for (int links = 0; !ahead.empty();) {
    const fs::path next = (reached / ahead.front()).lexically_normal();
    ahead.pop_front();
    struct stat status{};
    if (::lstat(next.c_str(), &status) != 0) return cannot("find", next);
    if (auto reason = why_untrusted(next, status, tolerance)) return reason;
    if (!S_ISLNK(status.st_mode)) {
      reached = next;
      continue;
    }
    if (++links > most_links) return cannot("find", path, ELOOP);
    const fs::path target = fs::read_symlink(next, unknown);
    ahead.insert(ahead.begin(), target.begin(), target.end());
  }
  return std::nullopt;
}

bool is_open_to(const fs::path& folder, mode_t bits) {
  struct stat status{};
  return ::stat(folder.c_str(), &status) != 0 || (status.st_mode & bits) != 0;
}

}  // namespace

std::optional<std::string> why_not_root_controlled(const fs::path& path) {
  if (auto reason = why_path_is_untrusted(path, {0, S_IWGRP | S_IWOTH})) return reason;
  // Even a sticky one will not do: Python looks for modules beside a script.
  std::error_code unknown;
  const fs::path real = fs::canonical(path, unknown);
  const fs::path folder = fs::is_directory(real, unknown) ? real : real.parent_path();
  if (is_open_to(folder, S_IWGRP | S_IWOTH)) return "others can put files in " + folder.native();
  return std::nullopt;
}

std::optional<std::string> why_unsafe_to_write_in(const fs::path& folder) {
  return why_path_is_untrusted(folder, {geteuid(), S_IWOTH});
}

void prepare_own_folder(const fs::path& folder) {
  const bool is_root = geteuid() == 0;
  std::error_code unknown;
  // Root must not even make a folder where a user's link leads.
  fs::path existing = fs::absolute(folder, unknown);
  while (existing.has_relative_path() && !fs::exists(existing, unknown)) {
    existing = existing.parent_path();
  }
  auto reason = is_root ? why_unsafe_to_write_in(existing) : std::nullopt;
  if (!reason) {
    fs::create_directories((folder / "").parent_path().parent_path(), unknown);
    if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) throw Error(cannot("make", folder));
    if (::access((folder / ".").c_str(), W_OK) != 0) throw Error(cannot("write in", folder));
    if (is_root) reason = why_unsafe_to_write_in(folder);
  }
  if (!reason && is_open_to(folder, is_root ? S_IWGRP | S_IWOTH : S_IWOTH)) {
    reason = "others can put files in it";
  }
  if (reason) throw Error(fmt::format("{} is not safe to use: {}", folder.native(), *reason));
}

}  // namespace jobwatt::run
