#include "views/live/server/run_index.hpp"

#include <malloc.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "analysis/load_runs.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "recording/run_folder.hpp"

namespace jobwatt::views::live {
namespace {

constexpr Nanos slice_of_work = 50ms;
constexpr Nanos scan_period = 500ms;
// NFS may show a living recording as this old.
constexpr Nanos alive_within = 2min;
constexpr Nanos recent_for = 5min;
constexpr Nanos kept_open_for = 1min;
constexpr std::size_t most_ended_runs_open = 8;
constexpr std::size_t runs_loaded_at_once = 64;

/// Nothing if the file is of another kind. Links are not followed.
std::optional<WallTime> changed_at(const fs::path& path, mode_t kind) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0 || (status.st_mode & S_IFMT) != kind) return std::nullopt;
  return to_wall_time(status.st_mtim);
}

Nanos age_of(WallTime time) { return std::chrono::system_clock::now() - time; }

std::vector<RunEntry> load_entries(const std::vector<fs::path>& folders) {
  std::vector<RunEntry> entries;
  for (const fs::path& folder : folders) {
    try {
      entries.push_back(entry_of(analysis::load_runs({folder})));
    } catch (const std::exception&) {  // whoever opens it is told why
      entries.push_back({.id = folder.filename(), .state = Activity::interrupted});
    }
  }
  return entries;
}

}  // namespace

fs::path DataFolder::run(const std::string& id) const {
  if (is_identifier(id) && (only_run.empty() || id == only_run) && changed_at(path / id, S_IFDIR)) {
    return path / id;
  }
  throw NotFound(fmt::format(R"(there is no run "{}")", printable(id)));
}

void RunIndex::follow(const std::string& id, IndexedRun& known) const {
  known.followed = std::make_unique<FollowedRun>(folder_.path / id);
  known.entry.reset();
  known.awaits_loading = false;
  known.last_wanted = after(0s);
  known.due = {};
}

void RunIndex::examine(const std::string& id, IndexedRun& known) const {
  WallTime newest;
  bool may_be_alive = false;
  bool has_links = false;
  const std::vector<fs::path> recordings = recording::recordings_in(folder_.path / id);
  for (const fs::path& recording : recordings) {
    const std::optional<WallTime> changed = changed_at(recording, S_IFREG);
    has_links |= !changed;
    if (!changed) continue;
    newest = std::max(newest, *changed);
    may_be_alive |= age_of(*changed) < alive_within &&
                    changed_at(recording::summary_path(recording), S_IFREG) < changed;
  }
  const bool has_grown = std::exchange(known.recordings_changed, newest) != newest;
  const bool has_shrunk =
      std::exchange(known.recording_count, recordings.size()) > recordings.size();
  // A run that was cut off can go on without a change to its folder.
  known.due = after(std::clamp<Nanos>(age_of(newest) / 10, 1s, 10min));
  if (!has_grown && !has_shrunk && (known.entry || known.awaits_loading || newest == WallTime()))
    return;
  // Loading would follow links.
  if (may_be_alive || has_links) {
    follow(id, known);
  } else {
    known.awaits_loading = true;
  }
}

void RunIndex::scan() {
  const Deadline began = after(0s);
  std::set<std::string> present;
  for (const std::string& id :
       folder_.only_run.empty() ? list_folder(folder_.path) : std::vector{folder_.only_run}) {
    const std::optional<WallTime> changed = changed_at(folder_.path / id, S_IFDIR);
    if (!changed || !is_identifier(id)) continue;
    present.insert(id);
    IndexedRun& known = runs_[id];
    const bool has_changed = std::exchange(known.folder_changed, *changed) != *changed;
    if (has_changed && (known.followed || known.entry) &&
        recording::recordings_in(folder_.path / id).empty()) {
      known = {.folder_changed = *changed};
    }
    const bool is_settled = known.entry && known.entry->state == Activity::finished;
    // A folder can change twice within one tick of the file system's clock.
    const bool is_due = has_changed || (passed(known.due) && !is_settled) || age_of(*changed) < 2s;
    if (!known.followed && is_due) examine(id, known);
  }
  std::erase_if(runs_, [&](const auto& run) { return !present.contains(run.first); });
  close_idle_runs();
  next_scan_ = after(std::clamp<Nanos>(20 * (after(0s) - began), scan_period, 10s));
}

void RunIndex::close_idle_runs() {
  std::vector<IndexedRun*> ended;
  for (auto& [id, known] : runs_) {
    if (known.followed && is_over(known.followed->activity())) ended.push_back(&known);
  }
  std::ranges::sort(ended, std::greater(), &IndexedRun::last_wanted);
  for (std::size_t i = 0; i < ended.size(); ++i) {
    IndexedRun& known = *ended[i];
    if (i < most_ended_runs_open && !passed(known.last_wanted + kept_open_for)) continue;
    known.entry = known.followed->entry();
    known.recordings_changed = known.followed->changed();
    known.recording_count = known.followed->recording_count();
    known.followed.reset();
    malloc_trim(0);
  }
}

void RunIndex::take_loaded(std::vector<RunEntry> entries) {
  for (RunEntry& entry : entries) {
    const auto run = runs_.find(entry.id);
    if (run == runs_.end() || !std::exchange(run->second.awaits_loading, false)) continue;
    run->second.entry = std::move(entry);
    if (!is_over(run->second.entry->state)) follow(run->first, run->second);
  }
}

void RunIndex::load(Deadline deadline) {
  do {
    if (loading_.valid()) {
      if (loading_.wait_until(deadline) == std::future_status::timeout) return;
      take_loaded(loading_.get());
    }
    std::vector<std::pair<WallTime, std::string>> waiting;
    for (const auto& [id, known] : runs_) {
      if (known.awaits_loading) waiting.emplace_back(known.recordings_changed, id);
    }
    if (waiting.empty()) return;
    std::ranges::sort(waiting, std::greater());
    waiting.resize(std::min(waiting.size(), runs_loaded_at_once));
    std::vector<fs::path> folders;
    folders.reserve(waiting.size());
    for (const auto& [changed, id] : waiting) folders.push_back(folder_.path / id);
    // It runs on this thread only if no other can be started.
    loading_ =
        std::async(std::launch::async | std::launch::deferred, load_entries, std::move(folders));
  } while (!passed(deadline));
}

Deadline RunIndex::do_due_work() {
  if (passed(next_scan_)) {
    scan();
    load({});
  }
  Deadline next = next_scan_;
  for (auto& [id, known] : runs_) {
    if (!known.followed) continue;
    if (passed(known.due)) {
      const bool has_more = known.followed->advance(after(slice_of_work));
      known.due = after(has_more ? 0s : known.followed->pause());
    }
    next = std::min(next, known.due);
  }
  return next;
}

RunList RunIndex::list() {
  load(first_list_by_);
  RunList list;
  std::vector<std::pair<RunEntry, WallTime>> entries;
  for (auto& [id, known] : runs_) {
    if (known.followed) {
      entries.emplace_back(known.followed->entry(), known.followed->changed());
    } else if (known.entry) {
      entries.emplace_back(*known.entry, known.recordings_changed);
    } else if (known.awaits_loading) {
      ++list.loading;
    }
  }
  std::ranges::sort(entries, std::greater(), [](const auto& each) {
    // A run that has only just begun has yet to say when.
    const RunEntry& entry = each.first;
    return std::tuple(entry.started_at.empty() && !is_over(entry.state),
                      std::string_view(entry.started_at), each.second);
  });
  for (auto& [entry, changed] : entries) list.runs.push_back(std::move(entry));
  return list;
}

FollowedRun& RunIndex::find(const std::string& id) {
  const fs::path folder = folder_.run(id);
  IndexedRun& known = runs_[id];
  if (!known.followed) {
    if (recording::recordings_in(folder).empty()) {
      throw NotFound(fmt::format("run {} has no recording yet", id));
    }
    follow(id, known);
  }
  if (known.due == Deadline()) known.followed->refresh();
  known.last_wanted = after(0s);
  return *known.followed;
}

std::vector<RunIndex::RecentRun> RunIndex::recent() {
  std::vector<RecentRun> recent;
  for (auto& [id, known] : runs_) {
    FollowedRun* const run = known.followed.get();
    if (run && !is_over(run->activity())) {
      recent.push_back({run->entry(), run});
    } else if ((run != nullptr || known.entry) &&
               age_of(run ? run->changed() : known.recordings_changed) < recent_for) {
      recent.push_back({run ? run->entry() : *known.entry, nullptr});
    }
  }
  std::ranges::stable_partition(recent,
                                [](const RecentRun& run) { return run.running != nullptr; });
  return recent;
}

}  // namespace jobwatt::views::live
