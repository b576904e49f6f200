#pragma once

#include <memory>
#include <span>
#include <vector>

#include "views/live/follow/followed_recording.hpp"

namespace jobwatt::views::live {

using Recordings = std::vector<std::unique_ptr<FollowedRecording>>;

/// Adds up the lines of a run's recordings, which are in the order of their nodes.
class Plotter {
 public:
  Plotter(const Recordings& recordings, const Keys& keys) : recordings_(recordings), keys_(keys) {}

  /// Throws NotFound and UsageError.
  Plot plot(const PlotQuery& query) const;
  /// All the lines that `query` selects, with only their latest figure. None for an unknown key or
  /// a view that it lacks.
  std::vector<PlotLine> latest(const PlotQuery& query) const;

 private:
  struct Member {
    std::size_t node;
    const FollowedRecording* recording;
    LineOwner owner;
    const Line* line;
    int weight;
  };
  using Group = std::span<const Member>;
  /// A value for each point of an axis, and then the latest.
  using Row = std::vector<double>;

  std::vector<Member> members_of(const KeyInfo& key, const PlotQuery& query) const;
  static std::vector<Group> group(std::vector<Member>& members, Level by);
  Axis axis_for(const PlotQuery& query, const std::vector<Member>& members) const;
  static Row add_up(Group group, const KeyInfo& key, const Axis& axis, bool totals);
  static Row mean_of(Group group, const Axis& axis);
  Row share_of(Group group, const Axis& axis) const;
  PlotLine line_of(Group group, const KeyInfo& key, const PlotQuery& query, const Axis& axis) const;

  const Recordings& recordings_;
  const Keys& keys_;
};

}  // namespace jobwatt::views::live
