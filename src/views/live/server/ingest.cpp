#include "views/live/server/ingest.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "markers/control/request_file.hpp"

namespace jobwatt::views::live {
namespace {

constexpr std::uint64_t request_bytes_at_once = 64U << 10;

/// "HOST.XXXXXXXX.jwr"
bool is_name_of_recording(std::string_view name) {
  constexpr std::string_view suffix = ".jwr";
  if (!name.ends_with(suffix)) return false;
  name.remove_suffix(suffix.size());
  const std::size_t dot = name.rfind('.');
  return dot != std::string_view::npos && is_identifier(name.substr(0, dot)) &&
         is_identifier(name.substr(dot + 1));
}

/// A regular file of the folder itself, and no link to elsewhere. Empty, with errno, if it is not.
Descriptor open_within(const Descriptor& folder, const std::string& name, int flags,
                       struct stat& status) {
  Descriptor file(
      ::openat(folder.get(), name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666));
  if (!file || ::fstat(file.get(), &status) != 0) return {};
  if (S_ISREG(status.st_mode)) return file;
  errno = EPERM;
  return {};
}

void add_requests(const Descriptor& run, std::uint64_t from, Receipt& receipt) {
  struct stat status{};
  const Descriptor file = open_within(run, markers::request_file("").native(), O_RDONLY, status);
  // As on the nodes, only the owner may steer.
  if (!file || status.st_uid != ::geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) return;
  receipt.requests_end = status.st_size;
  if (from >= receipt.requests_end) return;
  std::string& lines = receipt.requests;
  lines.resize(std::min(receipt.requests_end - from, request_bytes_at_once));
  lines.resize(std::max<ssize_t>(
      ::pread(file.get(), lines.data(), lines.size(), static_cast<off_t>(from)), 0));
  lines.resize(lines.rfind('\n') + 1);
  receipt.requests_end = from + lines.size();
}

}  // namespace

Receipt accept_delivery(const fs::path& folder, const Delivery& delivery) {
  if (!is_identifier(delivery.run) || !is_name_of_recording(delivery.recording)) {
    throw UsageError(fmt::format(R"("{}/{}" is no RUN/HOST.XXXXXXXX.jwr)", printable(delivery.run),
                                 printable(delivery.recording)));
  }
  const fs::path place = folder / delivery.run;
  const bool begins = delivery.offset == 0 && !delivery.bytes.empty();
  if (std::error_code reported_below; begins) fs::create_directories(place, reported_below);
  const Descriptor run = Descriptor::open(place, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  Receipt receipt;
  if (!run && errno == ENOENT && !begins) return receipt;
  if (!run) throw Error(cannot("record in", place));
  if (delivery.requests_from) add_requests(run, *delivery.requests_from, receipt);

  struct stat status{};
  const Descriptor file =
      open_within(run, delivery.recording, O_WRONLY | (begins ? O_CREAT : 0), status);
  if (!file && errno == ENOENT && !begins) return receipt;
  if (!file) throw Error(cannot("write", place / delivery.recording));
  receipt.length = status.st_size;
  if (delivery.offset > receipt.length ||
      receipt.length - delivery.offset >= delivery.bytes.size()) {
    return receipt;
  }

  // Not O_APPEND: where this is the node's own file, its sampler may have written these bytes
  // since.
  const std::string_view lacking = delivery.bytes.substr(receipt.length - delivery.offset);
  if (::lseek(file.get(), status.st_size, SEEK_SET) < 0 ||
      write_all(file.get(), lacking) < lacking.size()) {
    throw Error(cannot("write", place / delivery.recording));
  }
  receipt.length += lacking.size();
  // A run that seemed to have died is looked at again when its folder changes.
  if (std::chrono::system_clock::now() - to_wall_time(status.st_mtim) > 5s) {
    ::futimens(run.get(), nullptr);
  }
  return receipt;
}

}  // namespace jobwatt::views::live
