#include "measure/sampler/storage.hpp"

#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/ids.hpp"
#include "recording/run_folder.hpp"

namespace jobwatt::measure {
namespace {

constexpr std::size_t max_backlog_bytes = std::size_t{16} << 20;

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

/// The path of an open file. It changes when this node moves or removes the file or a folder above
/// it.
fs::path kernel_name_of(const Descriptor& file) {
  std::error_code unknown;
  return fs::read_symlink(fmt::format("/proc/self/fd/{}", file.get()), unknown);
}

/// The size as this node last saw it, so that no file server is asked.
std::optional<std::uint64_t> cached_size_of(const Descriptor& file) {
  struct statx status{};
  const bool is_known =
      statx(file.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE, &status) == 0;
  return is_known ? std::optional(status.stx_size) : std::nullopt;
}

enum class FileAtPath { this_file, another_file, none, unknown };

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

/// Nothing if it was removed, or has a name under which no reader would look for a recording.
std::optional<fs::path> find_moved_recording(const fs::path& former, const Descriptor& file) {
  if (struct stat ours{}; ::fstat(file.get(), &ours) != 0 || ours.st_nlink == 0) return {};
  fs::path named = kernel_name_of(file);
  if (named.extension() == former.extension() && file_at(named, file) == FileAtPath::this_file) {
    return named;
  }
  // The kernel does not learn of a move that another node made, which is usually a change of run
  // id.
  const fs::path runs = former.parent_path().parent_path();
  for (const std::string& name : list_folder(runs)) {
    fs::path candidate = runs / name / former.filename();
    if (file_at(candidate, file) == FileAtPath::this_file) return candidate;
  }
  return std::nullopt;
}

/// "git stash --all" takes ignored files too, and "git stash pop" fails if they are there again.
/// `since` is when the file was made, by the file system's clock.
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

/// Empty, with errno, on failure.
Descriptor create_in_run(const fs::path& path) {
  Descriptor file;
  // A job that is cleaning up may remove the folder again before the file is in it.
  for (int attempt = 0; attempt < 3 && !file; ++attempt) {
    if (recording::make_run_folder(path.parent_path())) {
      file = Descriptor::open(path, O_RDWR | O_CREAT | O_EXCL);
    }
    if (!file && errno != ENOENT) break;
  }
  return file;
}

fs::path temporary_folder() {
  return fs::path(Environment::current().find("TMPDIR").value_or("/tmp")) /
         fmt::format("jobwatt-runs-{}", geteuid());
}

/// False unless the folder is ours alone, since anyone could have made that name in /tmp.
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

/// A network file system reports a full disk or quota only when a descriptor is closed.
bool has_reached_storage(const Descriptor& file) {
  const int copy = ::dup(file.get());
  return copy < 0 || ::close(copy) == 0;
}

}  // namespace

fs::path rescue_path(const fs::path& recording) {
  return temporary_folder() / recording.parent_path().filename() / recording.filename();
}

Storage::Storage(fs::path path, Listener listener)
    : run_path_(std::move(path)), listener_(std::move(listener)), file_(create_in_run(run_path_)) {
  if (!file_) {
    rescue(cannot("record in", run_path_.parent_path()));
    return;
  }
  use_path(run_path_);
  struct statx status{};
  if (statx(file_.get(), "", AT_EMPTY_PATH, STATX_MTIME, &status) == 0) {
    created_ = to_wall_time({status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec});
  }
}

void Storage::use_path(const fs::path& path) {
  path_ = path;
  kernel_name_ = kernel_name_of(file_);
  listener_.moved(path_);
}

/// Copies the recording and its backlog to `path` atomically. False, with errno, on failure.
bool Storage::copy_to(const fs::path& path) {
  const fs::path draft = path.parent_path() / ('.' + random_hex(12) + ".part");
  Descriptor file = create_in_run(draft);
  if (!file || !copy_head(file_, file, length_) ||
      write_all(file.get(), backlog_) < backlog_.size() || !has_reached_storage(file) ||
      ::rename(draft.c_str(), path.c_str()) != 0) {
    const int failure = errno;
    ::unlink(draft.c_str());
    recording::remove_run_folder_if_unused(path.parent_path());
    errno = failure;
    return false;
  }
  file_ = std::move(file);
  length_ += std::exchange(backlog_, {}).size();
  use_path(path);
  return true;
}

bool Storage::copy_to_temporary_folder() {
  return make_private_temporary_folder() && copy_to(rescue_path(run_path_));
}

/// Whether the run is saved is known only at the end, and is said then.
void Storage::rescue(const std::string& problem) {
  if (std::exchange(has_left_run_, true)) return;
  if (path_ == rescue_path(run_path_) || copy_to_temporary_folder()) {
    report_error(
        fmt::format("{}; the recording goes to {}", problem, path_.parent_path().native()));
    return;
  }
  report_error(fmt::format("{}; nor can the recording go to {}{}", problem,
                           temporary_folder().native(), file_ ? "" : "; THIS RUN IS NOT SAVED"));
  has_gaps_ = true;
}

void Storage::append(std::string_view frames) {
  if (!file_) return;
  // This asks nothing of the file system, so it can be done at every write.
  if (kernel_name_of(file_) != kernel_name_ || !is_in_run_) keep_in_place(IfRemoved::wait);
  if (backlog_.size() + frames.size() > max_backlog_bytes) rescue(failure_);
  if (backlog_.size() + frames.size() > max_backlog_bytes) {
    has_gaps_ = true;
  } else {
    backlog_ += frames;
  }
  write_backlog();
}

void Storage::write_backlog() {
  if (!has_gaps_ && cached_size_of(file_).value_or(length_) < length_) {
    report_error(fmt::format("{} was overwritten, and has lost readings", path_.native()));
    has_gaps_ = true;
  }
  const std::size_t written = write_all(file_.get(), backlog_);
  if (written < backlog_.size() && failure_.empty()) {
    failure_ = cannot("write", path_);
    report_error(failure_ + "; the job goes on, and readings are kept in memory");
  }
  backlog_.erase(0, written);
  length_ += written;
}

// The default folder is in the job's own, where "git clean -x" or "make distclean" finds it.
void Storage::keep_in_place(IfRemoved if_removed) {
  if (!file_ || has_left_run_) return;
  const bool is_set_aside = path_ != run_path_;
  const FileAtPath found = file_at(run_path_, file_);
  is_in_run_ = found == FileAtPath::this_file || found == FileAtPath::unknown;
  if (is_in_run_) {
    use_path(run_path_);
    return;
  }
  if (found == FileAtPath::none) {
    if (const auto moved = is_set_aside ? std::nullopt : find_moved_recording(run_path_, file_)) {
      run_path_ = *moved;
      is_in_run_ = true;
      use_path(run_path_);
      return;
    }
    // A job that is still removing its folders fails if one of them fills up again.
    if (if_removed == IfRemoved::wait) return;
    if (if_removed == IfRemoved::restore_unless_stashed &&
        may_be_in_git_stash(run_path_, created_.value_or(WallTime()))) {
      if (!is_set_aside) set_aside();
      return;
    }
  }
  const fs::path before = path_;
  is_in_run_ = copy_to(run_path_);
  if (!is_in_run_) {
    rescue(cannot("put back", run_path_));
  } else if (is_set_aside) {
    ::unlink(before.c_str());
    recording::remove_run_folder_if_unused(before.parent_path());
  }
}

void Storage::set_aside() {
  if (!copy_to_temporary_folder()) return;
  listener_.notify({.message = fmt::format(
                        "the run was removed, perhaps by git stash; until it comes back or the job "
                        "ends, it is kept in {}",
                        path_.parent_path().native())});
}

void Storage::sync() {
  keep_in_place(IfRemoved::restore_unless_stashed);
  if (fdatasync(file_.get()) != 0 && (errno == ENOSPC || errno == EDQUOT || errno == EIO)) {
    rescue(cannot("write", path_));
  }
}

bool Storage::close() {
  if (!file_) return false;
  keep_in_place(IfRemoved::restore);
  write_backlog();
  if (!backlog_.empty()) rescue(failure_);
  if (!has_reached_storage(file_)) {
    has_gaps_ |= has_left_run_;
    rescue(cannot("write", path_));
  }
  // Jobs clean temporary folders too.
  const bool is_gone = has_left_run_ && file_at(path_, file_) != FileAtPath::this_file &&
                       !copy_to_temporary_folder();
  file_.close();
  if (length_ == 0 && ::unlink(path_.c_str()) == 0)
    recording::remove_run_folder_if_unused(path_.parent_path());
  if (length_ == 0 || is_gone) {
    listener_.moved({});
    report_error("THIS RUN IS NOT SAVED");
  } else if (has_gaps_ || !backlog_.empty()) {
    report_error(fmt::format("THE RECORDING IN {} IS INCOMPLETE", path_.parent_path().native()));
  } else if (has_left_run_) {
    report_error(fmt::format("THE RUN IS SAVED IN {} INSTEAD", path_.parent_path().native()));
  }
  return !has_left_run_;
}

}  // namespace jobwatt::measure
