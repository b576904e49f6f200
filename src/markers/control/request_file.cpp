#include "markers/control/request_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"

namespace jobwatt::markers {
namespace {

constexpr std::string_view withdrawn = "withdrawn";
constexpr std::uint64_t bytes_at_once = 1U << 20;

struct OwnFile {
  Descriptor descriptor;
  std::uint64_t length = 0;
};

/// A run's folder may be a group's, and nobody else may control the job.
OwnFile open_own(const fs::path& path, int flags) {
  Descriptor file = Descriptor::open(path, flags | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0600);
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) return {};
  if (!S_ISREG(status.st_mode) || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 ||
      (status.st_uid != ::geteuid() && (flags & O_WRONLY) == 0)) {
    errno = EPERM;
    return {};
  }
  return {std::move(file), static_cast<std::uint64_t>(status.st_size)};
}

}  // namespace

fs::path request_file(const fs::path& run) { return run / "control.log"; }

void append_requests(const fs::path& run, std::string_view lines) {
  const OwnFile file = open_own(request_file(run), O_WRONLY | O_APPEND);
  if (!file.descriptor || write_all(file.descriptor.get(), lines) != lines.size()) {
    throw Error(cannot("write", request_file(run)));
  }
}

std::string post_request(const fs::path& run, const ControlCommand& command) {
  std::string id = random_hex(12);
  append_requests(run, fmt::format("{} {}\n", id, command.text()));
  return id;
}

void withdraw_request(const fs::path& run, const std::string& id) {
  append_requests(run, fmt::format("{} {}\n", id, withdrawn));
}

// It is created here, since NFS would go on remembering that it is absent.
RequestReader::RequestReader(const fs::path& run)
    : path_(request_file(run)), offset_(open_own(path_, O_RDONLY).length) {}

std::vector<PostedCommand> RequestReader::take_new() {
  const OwnFile file = open_own(path_, O_RDONLY);
  if (file.descriptor && file.length < offset_) offset_ = 0;
  if (file.length <= offset_) return {};
  std::string text(std::min(file.length - offset_, bytes_at_once), '\0');
  const ssize_t count =
      ::pread(file.descriptor.get(), text.data(), text.size(), static_cast<off_t>(offset_));
  text.resize(std::max<ssize_t>(count, 0));
  if (text.size() < bytes_at_once || contains(text, "\n")) text.resize(text.rfind('\n') + 1);
  offset_ += text.size();

  std::vector<PostedCommand> requests;
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view line = take_line(rest);
    const std::string id(take_word(line));
    std::erase_if(requests, [&](const PostedCommand& earlier) { return earlier.id == id; });
    if (!is_identifier(id) || trim(line) == withdrawn) continue;
    try {
      requests.push_back({id, parse_command(line)});
    } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): its sender times out
    }
  }
  return requests;
}

}  // namespace jobwatt::markers
