#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "analysis/run_summary.hpp"
#include "views/live/follow/followed_recording.hpp"
#include "views/live/run_source.hpp"

namespace jobwatt::views::live {

/// In the order of their nodes.
using Recordings = std::vector<std::unique_ptr<FollowedRecording>>;

/// A run as a list shows it, without the figures that need it to be followed.
RunEntry entry_of(const analysis::RunSummary& run);

/// A run folder, whose recordings go through the report's analysis as they grow.
class FollowedRun : public RunSource {
 public:
  /// The last part of `folder` is the run's id.
  explicit FollowedRun(fs::path folder) : folder_(std::move(folder)) {}

  /// Gives recordings their turns until all have had one and are read to their end, or until the
  /// deadline. Returns whether there is more to do at once.
  bool advance(Deadline deadline);
  /// How long to leave the file system alone before looking again.
  Nanos pause() const;

  /// When a recording last grew.
  WallTime changed() const;
  std::size_t recording_count() const { return recordings_.size(); }
  Activity activity() const;
  RunEntry entry();

  void refresh() override { advance(after(200ms)); }
  RunView run() override;
  std::vector<NodeView> nodes() override;
  NodeView node(const std::string& host) override;
  std::vector<RankView> ranks(const std::string& host) override;
  RankView rank(int rank) override;
  std::vector<Key> keys() override { return keys_.described(); }
  Plot plot(const PlotQuery& query) override;

 private:
  struct NodeActivity {
    Activity state;
    Nanos quiet;
  };

  void look_for_recordings();
  void start_afresh();
  bool is_given_up() const;
  double loaded_part() const;
  const analysis::RunSummary& summary();

  /// The lines that `query` selects, with only their latest figure. None if it cannot be plotted.
  std::vector<PlotLine> latest_lines(const PlotQuery& query) const;
  std::optional<double> latest(const PlotQuery& query) const;
  std::vector<DeviceView> devices(const std::string& host);
  std::vector<CounterView> counters(const analysis::MarkSummary& marks,
                                    const analysis::Energy& share, double seconds,
                                    const std::string& host) const;
  std::vector<RankView> select_ranks(const PlotQuery& which);
  std::map<std::string_view, NodeActivity> unfinished_nodes() const;
  std::set<std::pair<int, std::string>> rank_places();

  fs::path folder_;
  Keys keys_;
  Recordings recordings_;
  std::set<fs::path> paths_;
  std::size_t next_turn_ = 0;
  Deadline next_listing_;
  Deadline opened_ = after(0s);

  analysis::RunSummary summary_;
  bool summary_is_stale_ = true;
  std::optional<Activity> summarised_as_;
  Deadline next_summary_;
};

}  // namespace jobwatt::views::live
