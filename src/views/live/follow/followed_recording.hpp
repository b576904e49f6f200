#pragma once

#include <memory>
#include <string>
#include <vector>

#include "analysis/node_merge.hpp"
#include "views/live/follow/lines.hpp"

namespace jobwatt::views::live {

/// A recording that is analysed as it grows, in memory that does not grow with it.
class FollowedRecording {
 public:
  /// A device's power.
  struct MeterLine {
    const KeyInfo* power;
    const Line* line;
    bool counted;
    const Line* weighted_by_cpu;
    /// How many times each of the two lines counts in the job's share.
    int share_whole;
    int share_by_cpu;
  };

  FollowedRecording(fs::path path, Keys& keys);
  ~FollowedRecording();

  /// Reads on, but not for long, and returns whether the summary or the activity has changed.
  /// `peers` is how many recordings share the memory and the time with it.
  bool advance(std::size_t peers);

  const analysis::LoadedRecording& loaded() const { return loaded_; }
  const recording::NodeInfo& node() const { return loaded_.summary.header.node; }
  const Lines& lines() const { return lines_; }
  const std::vector<MeterLine>& meters() const { return meters_; }

  Activity activity() const { return activity_; }
  /// Since it last grew.
  Nanos quiet_for() const;
  std::uint64_t unread_bytes() const { return unread_; }
  /// Whether its file has become shorter than what has been read, and so is another.
  bool is_replaced() const { return is_replaced_; }
  /// How often its workers have come, gone or changed their state.
  std::uint64_t worker_changes() const { return worker_changes_; }
  /// Why it cannot be read, if so.
  const std::string& problem() const { return problem_; }

 private:
  class Sink;

  void read_on();
  Instant heard_from_all_meters();
  void summarise(std::size_t peers);
  void set_summary(analysis::NodeSummary summary);
  Activity find_activity() const;

  Keys& keys_;
  Lines lines_;
  std::unique_ptr<Sink> sink_;  ///< Until the recording's end.
  analysis::LoadedRecording loaded_;
  std::vector<MeterLine> meters_;
  Activity activity_ = Activity::running;
  std::uint64_t intact_bytes_ = 0;  ///< Up to the end of the last whole frame.
  std::uint64_t unread_ = 0;
  std::uint64_t worker_changes_ = 0;
  bool is_replaced_ = false;
  bool is_damaged_ = false;
  bool has_changed_ = false;
  bool has_final_summary_ = false;
  Instant summarised_until_{};
  std::optional<Deadline> grew_at_;
  Deadline next_summary_;
  std::string problem_;
};

}  // namespace jobwatt::views::live
