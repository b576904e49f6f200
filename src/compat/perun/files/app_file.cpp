#include "compat/perun/files/app_file.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "compat/perun/files/hdf5_file.hpp"
#include "compat/perun/files/json_file.hpp"
#include "formats/common/output_folder.hpp"

namespace jobwatt::compat::perun {
namespace {

constexpr std::string_view hdf5_magic = "\x89HDF\r\n\x1a\n";
constexpr Nanos lock_timeout = 120s;

/// Changes when the file is written or replaced. Empty if there is none.
std::string version_of(const fs::path& path) {
  struct stat facts{};
  if (::stat(path.c_str(), &facts) != 0) return {};
  return fmt::format("{} {} {}.{}", facts.st_ino, facts.st_size, facts.st_mtim.tv_sec,
                     facts.st_mtim.tv_nsec);
}

/// An exclusive lock for changing a file. It ends with its process, so it is never stale. On a file
/// system without locks, it is granted at once.
class FileLock {
 public:
  explicit FileLock(const fs::path& file)
      : path_(file.parent_path() / fmt::format(".{}.lock", file.filename().native())) {
    for (const Deadline deadline = after(lock_timeout); !try_lock();) {
      if (passed(deadline)) throw Error("another process has been changing it for two minutes");
      std::this_thread::sleep_for(20ms);
    }
  }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock() { ::unlink(path_.c_str()); }

 private:
  bool try_lock() {
    lock_ = Descriptor::open(path_, O_RDWR | O_CREAT | O_NOFOLLOW);
    // In a shared folder, the lock file may be another user's.
    if (!lock_ && errno == EACCES) lock_ = Descriptor::open(path_, O_RDONLY | O_NOFOLLOW);
    if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) return errno != EWOULDBLOCK;
    // The previous holder removes the lock file, so ours may no longer be the one of that name.
    struct stat held{};
    struct stat named{};
    return ::fstat(lock_.get(), &held) == 0 && ::stat(path_.c_str(), &named) == 0 &&
           held.st_ino == named.st_ino;
  }

  fs::path path_;
  Descriptor lock_;
};

bool is_same_run(const Node& left, const Node& right) {
  return left.text("execution_dt") == right.text("execution_dt") &&
         left.text(key::run) == right.text(key::run);
}

Node outline_of(const Node& run) {
  Node outline{run.id, run.level, {}, run.metadata, run.metrics};
  for (const Node& round : run.nodes) {
    outline.nodes.push_back({round.id, round.level, {}, round.metadata, round.metrics});
  }
  return outline;
}

void assign_id(Node& run, std::vector<Node>& known) {
  const std::string wanted = safe_name(run.id);
  for (int number = 0;; ++number) {
    run.id = number == 0 ? wanted : fmt::format("{}_{}", wanted.substr(0, 90), number);
    const auto taken = std::ranges::find(known, run.id, &Node::id);
    if (taken != known.end() && !is_same_run(*taken, run)) continue;
    (taken == known.end() ? known.emplace_back() : *taken) = outline_of(run);
    return;
  }
}

Node draft_with(const fs::path& path, const fs::path& draft, const std::string& name,
                std::vector<Node>& runs) {
  std::error_code failure;
  if (!fs::copy_file(path, draft, failure)) {
    if (failure != std::errc::no_such_file_or_directory) throw Error(errno_text(failure.value()));
    create_hdf5(draft, {.id = name});
  }
  Node known = read_hdf5(draft, TreeLevel::round);
  for (Node& run : runs) assign_id(run, known.nodes);
  Node app = app_of(known.id, std::move(known.nodes));
  update_hdf5(draft, app, runs);
  // This file is the only copy of every earlier run.
  if (::fsync(Descriptor::open(draft).get()) != 0) throw Error(errno_text());
  return app;
}

}  // namespace

bool is_app_file(const fs::path& path, std::string_view start) {
  if (start.starts_with(hdf5_magic)) {
    // One that cannot be opened is read all the same, for a message that says why.
    return is_perun_hdf5(path) || (path.extension() == ".hdf5" && contains(start, "creation_dt"));
  }
  const std::string text = plain_text(std::string(start));
  // A tool that rewrote it may have put the nodes first.
  return trim(text).starts_with('{') &&
         std::ranges::any_of(std::array{R"("creation_dt")", R"("metric_md")", R"("v_md")"},
                             [&](const char* member) { return contains(text, member); });
}

Node read_app_file(const fs::path& path) {
  const auto start = read_file(path, hdf5_magic.size());
  if (!start) throw Error(cannot("read", path));
  std::string text =
      *start == hdf5_magic ? "" : read_text_file(path, std::size_t{1} << 33, Writer::program);
  try {
    return *start == hdf5_magic ? read_hdf5(path) : parse_json(std::move(text));
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read {} as perun's: {}", path.native(), error.what()));
  }
}

Node app_of(std::string name, std::vector<Node> runs) {
  Node app{.id = std::move(name), .nodes = std::move(runs)};
  std::vector<std::string> dates;
  for (const Node& run : app.nodes) dates.push_back(run.text("execution_dt"));
  if (!dates.empty()) {
    app.metadata = {{"creation_dt", std::ranges::min(dates)},
                    {"last_execution_dt", std::ranges::max(dates)}};
  }
  app.add_up();
  return app;
}

Node accumulate(const fs::path& path, const std::string& app, std::vector<Node>& runs) try {
  std::error_code no_link;
  const fs::path target = fs::is_symlink(path, no_link) ? fs::weakly_canonical(path) : path;
  formats::OutputFolder beside(target.has_parent_path() ? target.parent_path() : ".");
  const fs::path scratch = beside.scratch();
  const FileLock lock(target);
  // perun itself takes no lock, so we start again if the file has changed meanwhile.
  for (int attempt = 0; attempt < 20; ++attempt) {
    const std::string stamp = version_of(target);
    const fs::path draft = scratch / "draft";
    fs::remove(draft);
    Node outline = draft_with(target, draft, app, runs);
    if (version_of(target) != stamp) continue;
    if (::rename(draft.c_str(), target.c_str()) != 0) throw Error(errno_text());
    return outline;
  }
  throw Error("something else keeps changing it");
} catch (const std::exception& error) {
  throw Error(
      fmt::format("cannot add to {}, which is left as it was: {}", path.native(), error.what()));
}

}  // namespace jobwatt::compat::perun
