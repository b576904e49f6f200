#include "views/live/follow/followed_run.hpp"

#include <algorithm>

#include "analysis/load_runs.hpp"
#include "recording/run_folder.hpp"
#include "views/report/phrases.hpp"

namespace jobwatt::views::live {
namespace {

// A run of which no node has been heard for this long counts as interrupted, until one is.
constexpr Nanos give_up_after = 60s;
// A sampler makes the folder a moment before its recording.
constexpr Nanos first_recording_within = 3s;

}  // namespace

RunEntry entry_of(const analysis::RunSummary& run) {
  RunEntry entry{.id = run.folders.front().filename(),
                 .name = run.header.run.name,
                 .job_id = run.header.run.job_id,
                 .started_at = run.started ? format_utc(*run.started) : "",
                 .duration_s = run.duration_s,
                 .energy = run.energy,
                 .node_count = static_cast<int>(run.nodes.size()),
                 .exit_code = run.exit_code,
                 .signal = run.signal,
                 .job_share = {run.share},
                 .is_shared = is_shared(run)};
  if (run.state == analysis::State::finished) entry.state = Activity::finished;
  if (run.state == analysis::State::interrupted) entry.state = Activity::interrupted;
  return entry;
}

Nanos FollowedRun::pause() const { return 100ms + 100us * std::ssize(recordings_); }

WallTime FollowedRun::changed() const {
  WallTime newest;
  for (const auto& recording : recordings_) {
    newest = std::max(newest, recording->loaded().file.changed);
  }
  return newest;
}

/// The folder holds another run than the one that has been read, whose keys have to go with it.
void FollowedRun::start_afresh() {
  recordings_.clear();
  paths_.clear();
  keys_ = {};
  summarised_as_.reset();
}

void FollowedRun::look_for_recordings() {
  std::vector<fs::path> listed = recording::recordings_in(folder_);
  const auto kept =
      std::ranges::count_if(listed, [&](const fs::path& path) { return paths_.contains(path); });
  // An empty folder may only be out of reach for a moment, and has nothing else to show.
  const bool has_lost_some = !listed.empty() && kept < std::ssize(paths_);
  if (has_lost_some || std::ranges::any_of(recordings_, &FollowedRecording::is_replaced))
    start_afresh();

  const std::size_t known = recordings_.size();
  for (fs::path& path : listed) {
    if (!paths_.insert(path).second) continue;
    recordings_.push_back(std::make_unique<FollowedRecording>(std::move(path), keys_));
  }
  next_listing_ = after(1ms * std::ssize(recordings_));
  if (recordings_.size() == known) return;
  summary_is_stale_ = true;
  std::ranges::sort(recordings_, [](const auto& left, const auto& right) {
    return naturally_before(left->loaded().file.path.native(), right->loaded().file.path.native());
  });
}

bool FollowedRun::advance(Deadline deadline) {
  do {
    if (next_turn_ == 0 && passed(next_listing_)) look_for_recordings();
    while (next_turn_ < recordings_.size()) {
      summary_is_stale_ |= recordings_[next_turn_++]->advance(recordings_.size());
      if (passed(deadline) && next_turn_ < recordings_.size()) return true;
    }
    next_turn_ = 0;
    // It is not over if a node has joined meanwhile, or a sampler has taken over.
    if (is_over(activity())) look_for_recordings();
    if (loaded_part() == 1) return false;
  } while (!passed(deadline));
  return true;
}

double FollowedRun::loaded_part() const {
  double parts = 0;
  for (const auto& recording : recordings_) {
    const analysis::RecordingFile& file = recording->loaded().file;
    const bool is_unopened = file.changed == WallTime() && recording->problem().empty();
    const auto read = static_cast<double>(file.length);
    const auto unread = static_cast<double>(recording->unread_bytes());
    if (!is_unopened) parts += unread == 0 ? 1 : read / (read + unread);
  }
  return recordings_.empty() ? 1 : parts / static_cast<double>(recordings_.size());
}

bool FollowedRun::is_given_up() const {
  return std::ranges::all_of(recordings_, [](const auto& recording) {
    return is_over(recording->activity()) ||
           (recording->activity() == Activity::silent && recording->unread_bytes() == 0 &&
            recording->quiet_for() > give_up_after);
  });
}

/// A run that is over is `interrupted` here, since only its summary knows whether it finished.
Activity FollowedRun::activity() const {
  if (recordings_.empty() && !passed(opened_ + first_recording_within)) return Activity::running;
  if (is_given_up()) return Activity::interrupted;
  const bool any_runs = std::ranges::any_of(recordings_, [](const auto& recording) {
    return recording->activity() == Activity::running;
  });
  return any_runs ? Activity::running : Activity::silent;
}

const analysis::RunSummary& FollowedRun::summary() {
  const Activity now = activity();
  const bool is_due = summary_is_stale_ && (is_over(now) || passed(next_summary_));
  if (!is_due && summarised_as_ == now) return summary_;

  const Deadline began = after(0s);
  std::vector<analysis::LoadedRecording> loaded;
  std::vector<analysis::Warning> problems;
  for (const auto& recording : recordings_) {
    if (!recording->problem().empty()) {
      problems.push_back({"recording-unreadable"_warning, "", recording->problem()});
    }
    if (recording->loaded().summary.header.version.empty()) continue;
    const Activity own = recording->activity();
    analysis::State& state = loaded.emplace_back(recording->loaded()).summary.state;
    state = is_over(own) || is_over(now) ? analysis::State::interrupted : analysis::State::running;
    if (own == Activity::finished) state = analysis::State::finished;
  }
  try {
    summary_ = summarise_run(folder_, std::move(loaded));
  } catch (const Error& error) {  // recordings that overlap are read again, and may be gone
    summary_ = analysis::summarise_run(folder_, {});
    problems.push_back({"recording-unreadable"_warning, "", error.what()});
  }
  std::erase_if(summary_.warnings, [](const analysis::Warning& warning) {
    return warning.code == "nodes-running"_warning;
  });
  std::ranges::move(problems, std::back_inserter(summary_.warnings));
  summary_is_stale_ = false;
  summarised_as_ = now;
  // Merging thousands of nodes may take a twentieth of the time; a few are merged whenever asked.
  const Nanos took = after(0s) - began;
  next_summary_ = after(std::min<Nanos>(20 * took, 2ms * std::ssize(recordings_)));
  return summary_;
}

RunEntry FollowedRun::entry() {
  RunEntry entry = entry_of(summary());
  if (!is_over(*summarised_as_)) entry.state = *summarised_as_;
  entry.watts = latest({});
  entry.job_share.watts = latest({std::string(share_key)});
  return entry;
}

}  // namespace jobwatt::views::live
