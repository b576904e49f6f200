#include "base/git_commit.hpp"

#include "base/text.hpp"

namespace jobwatt {
namespace {

/// Empty for anything but a regular file: a pipe in its place would block.
std::string text_of_git_file(const fs::path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent) ? read_file(path).value_or("") : "";
}

std::string commit_of_branch(const fs::path& git_dir, std::string_view branch) {
  // A linked worktree has its own HEAD, and shares the branches.
  const fs::path common = git_dir / trim(text_of_git_file(git_dir / "commondir"));
  if (std::string loose = text_of_git_file(common / branch); !loose.empty()) return loose;
  const std::string packed = text_of_git_file(common / "packed-refs");
  for (std::string_view rest = packed; !rest.empty();) {
    std::string_view line = take_line(rest);
    const std::string_view commit = take_word(line);
    if (trim(line) == branch) return std::string(commit);
  }
  return "";
}

std::string commit_at_head(const fs::path& git_dir) {
  const std::string head = text_of_git_file(git_dir / "HEAD");
  const std::string_view branch = trim(keyed_line(head, "ref:"));
  const std::string commit(trim(branch.empty() ? head : commit_of_branch(git_dir, branch)));
  const bool is_hash = (commit.size() == 40 || commit.size() == 64) &&
                       commit.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_hash ? commit : "";
}

}  // namespace

std::string git_commit(const fs::path& folder) {
  for (fs::path above = folder; above.is_absolute(); above = above.parent_path()) {
    const fs::path git = above / ".git";
    if (std::error_code absent; fs::exists(git, absent)) {
      // In a worktree or a submodule it is a file that names the folder.
      const std::string link = text_of_git_file(git);
      return commit_at_head(link.empty() ? git : above / trim(keyed_line(link, "gitdir:")));
    }
    if (!above.has_relative_path()) break;
  }
  return "";
}

}  // namespace jobwatt
