#pragma once

#include <future>
#include <map>
#include <memory>
#include <string>

#include "views/live/follow/followed_run.hpp"
#include "views/live/view_json.hpp"

namespace jobwatt::views::live {

/// The folder that a server shows.
struct DataFolder {
  fs::path path;
  std::string only_run;  ///< Where the user named one run, and `path` is the folder around it.

  /// Throws NotFound, also for a link, which could lead anywhere.
  fs::path run(const std::string& id) const;
};

/// The runs in a folder. Those that go on or that someone looks at are followed; of the others it
/// keeps one line, which another thread reads.
class RunIndex {
 public:
  explicit RunIndex(DataFolder folder) : folder_(std::move(folder)) {}

  /// Does what is due, briefly, and returns when to call it again.
  Deadline do_due_work();

  RunList list();
  /// Throws NotFound.
  FollowedRun& find(const std::string& id);

  struct RecentRun {
    RunEntry entry;
    FollowedRun* running;  ///< Null once it is over.
  };
  /// The runs that go on, and then those that have just ended.
  std::vector<RecentRun> recent();

 private:
  struct IndexedRun {
    std::unique_ptr<FollowedRun> followed;
    std::optional<RunEntry> entry;
    bool awaits_loading = false;
    WallTime folder_changed;
    WallTime recordings_changed;
    std::size_t recording_count = 0;
    Deadline due;  ///< To be advanced or, if it is not followed, examined.
    Deadline last_wanted;
  };

  void scan();
  void examine(const std::string& id, IndexedRun& known) const;
  void follow(const std::string& id, IndexedRun& known) const;
  void close_idle_runs();
  void take_loaded(std::vector<RunEntry> entries);
  void load(Deadline deadline);

  DataFolder folder_;
  std::map<std::string, IndexedRun> runs_;
  Deadline next_scan_;
  Deadline first_list_by_ = after(1s);  ///< Until then, a list waits to be complete.
  std::future<std::vector<RunEntry>> loading_;
};

/// In Prometheus's text format. The number of series is bounded, whatever the jobs do.
std::string metrics_text(RunIndex& run_index);

}  // namespace jobwatt::views::live
