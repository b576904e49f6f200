#include "formats/common/output_folder.hpp"

#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace jobwatt::formats {
namespace {

void make_folders(const fs::path& folder) {
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (failure) throw Error(cannot("create", folder, failure.value()));
}

/// Drafts can take gigabytes. A helper removes them once the descriptor that this returns is
/// closed, which it is however we end. Without a helper they are only left behind.
Descriptor start_sweeper(const fs::path& folder) {
  auto [watched, held] = open_pipe();
  const int fd = watched.get();
  if (fd < 0) return {};
  spawn_detached("sweeper", {fd}, [&] {
    if (await_readable(fd, Deadline::max())) fs::remove_all(folder);
  });
  return std::move(held);
}

}  // namespace

OutputFile::OutputFile(const fs::path& draft, fs::path shown)
    : file_(Descriptor::open(draft, O_WRONLY | O_CREAT | O_EXCL)), shown_(std::move(shown)) {
  if (!file_) throw Error(cannot("write", shown_));
}

void OutputFile::flush() {
  if (write_all(file_.get(), buffer_) != buffer_.size()) throw Error(cannot("write", shown_));
  buffer_.clear();
}

void OutputFile::close() {
  flush();
  // A network file system reports a full quota only when a descriptor is closed.
  if (::close(::dup(file_.get())) != 0) throw Error(cannot("write", shown_));
  file_.close();
}

OutputFolder::~OutputFolder() {
  std::error_code ignored;
  if (!hidden_.empty()) fs::remove_all(hidden_, ignored);
}

const fs::path& OutputFolder::hidden() {
  if (!hidden_.empty()) return hidden_;
  make_folders(folder_);
  const fs::path hidden = folder_ / fmt::format(".jobwatt-{}~", random_hex(12));
  sweeper_ = start_sweeper(hidden);
  std::error_code failure;
  fs::create_directory(hidden, failure);
  if (failure) throw Error(cannot("write in", folder_, failure.value()));
  return hidden_ = hidden;
}

fs::path OutputFolder::draft(const fs::path& name) {
  if (!name.has_filename() || name.is_absolute() || std::ranges::count(name, "..") > 0) {
    throw Error(fmt::format(R"("{}" cannot name a file in {})", printable(name.native()),
                            folder_.native()));
  }
  fs::path draft = hidden() / "drafts" / name;
  make_folders(draft.parent_path());
  names_.push_back(name);
  return draft;
}

void OutputFolder::write(const fs::path& name, std::string_view content) {
  OutputFile file = open(name);
  file.write(content);
  file.close();
}

fs::path OutputFolder::scratch() {
  make_folders(hidden() / "scratch");
  return hidden() / "scratch";
}

std::vector<fs::path> OutputFolder::commit() {
  std::vector<fs::path> files;
  for (const fs::path& name : names_) {
    const fs::path& file = files.emplace_back(folder_ / name);
    make_folders(file.parent_path());
    std::error_code absent;
    if (fs::is_directory(file, absent)) throw Error(cannot("write", file, EISDIR));
  }
  for (const fs::path& name : std::exchange(names_, {})) {
    if (::rename((hidden_ / "drafts" / name).c_str(), (folder_ / name).c_str()) != 0) {
      throw Error(cannot("write", folder_ / name));
    }
  }
  return files;
}

}  // namespace jobwatt::formats
