#include "sampler/storage.hpp"

#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "base/environment.hpp"
#include "base/error.hpp"

namespace jobwatt {
namespace {

constexpr std::size_t max_backlog_bytes = std::size_t{16} << 20;

/// Empty, with errno, on failure.
Descriptor create_recording(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (!error) return Descriptor::open(path, O_RDWR | O_CREAT | O_EXCL);
  errno = error.value();
  return {};
}

fs::path temporary_folder() {
  return fs::path(Environment::current().find("TMPDIR").value_or("/tmp")) /
         fmt::format("jobwatt-runs-{}", geteuid());
}

/// One that is ours alone: anyone could have made that name in /tmp.
bool make_private_temporary_folder() {
  const fs::path folder = temporary_folder();
  ::mkdir(folder.c_str(), 0700);
  struct stat status{};
  return ::lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == geteuid() && (status.st_mode & 0022) == 0;
}

bool copy_head(const Descriptor& from, const Descriptor& to, std::uint64_t length) {
  for (off_t offset = 0; static_cast<std::uint64_t>(offset) < length;) {
    if (sendfile(to.get(), from.get(), &offset, length - offset) <= 0) return false;
  }
  return true;
}

}  // namespace

fs::path rescue_path(const fs::path& recording) {
  return temporary_folder() / recording.parent_path().filename() / recording.filename();
}

Storage::Storage(fs::path path, Complaint complain)
    : path_(std::move(path)), complain_(std::move(complain)), file_(create_recording(path_)) {
  if (!file_) {
    move_to_temporary_folder(cannot("record in", path_.parent_path()));
    return;
  }
  struct statx status{};
  if (statx(file_.get(), "", AT_EMPTY_PATH, STATX_MTIME, &status) == 0) {
    created_ = to_wall_time({status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec});
  }
}

void Storage::move_to_temporary_folder(const std::string& problem) {
  in_place_ = false;
  const fs::path spare = rescue_path(path_);
  Descriptor file = make_private_temporary_folder() ? create_recording(spare) : Descriptor();
  if (!file || !copy_head(file_, file, length_)) {
    complain_(problem +
              (length_ > 0 ? "; THE RECORDING IS INCOMPLETE" : "; THIS RUN IS NOT SAVED"));
    if (!file_) path_.clear();
    return;
  }
  complain_(
      fmt::format("{}; THE RUN IS SAVED IN {} INSTEAD", problem, spare.parent_path().native()));
  file_ = std::move(file);
  path_ = spare;
}

void Storage::append(std::string_view frames) {
  if (!file_) return;
  if (backlog_.size() + frames.size() <= max_backlog_bytes) {
    backlog_ += frames;
  } else {
    in_place_ = false;
  }
  write_backlog();
}

void Storage::write_backlog() {
  const std::size_t written = write_all(file_.get(), backlog_);
  if (written < backlog_.size() && failure_.empty()) {
    failure_ = cannot("write", path_);
    complain_(failure_ + "; the job goes on, and readings are kept in memory");
  }
  backlog_.erase(0, written);
  length_ += written;
}

// The default folder is in the job's own, where "git clean" or "make distclean" finds it.
void Storage::restore_if_removed() {
  if (!file_ || ::access(path_.c_str(), F_OK) == 0 || errno != ENOENT) return;
  Descriptor file = create_recording(path_);
  if (file && copy_head(file_, file, length_)) {
    file_ = std::move(file);
  } else {
    move_to_temporary_folder(cannot("restore the removed", path_));
  }
}

void Storage::sync() {
  restore_if_removed();
  fdatasync(file_.get());
}

bool Storage::close() {
  restore_if_removed();
  if (!backlog_.empty() && file_) {
    move_to_temporary_folder(failure_);
    write_backlog();
  }
  file_.close();
  return in_place_;
}

}  // namespace jobwatt
