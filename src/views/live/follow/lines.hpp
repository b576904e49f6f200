#pragma once

#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <vector>

#include "views/live/follow/keys.hpp"
#include "views/live/follow/series_history.hpp"

namespace jobwatt::views::live {

/// The rank or the thread that a line belongs to. Both are empty for a line of the node.
struct LineOwner {
  std::optional<int> rank;
  std::optional<int> thread;
  auto operator<=>(const LineOwner&) const = default;
};

/// One curve of a plot.
struct Line {
  SeriesHistory history;
  double last_set = unknown;
  /// How far it may lag behind the rest of its recording and still be alive.
  Nanos timeout{};
  bool has_priority = false;
};

/// The lines of one recording. All of a run's take about the same memory however many they are, so
/// each has fewer points in a large run; energy and the job's own figures have priority.
class Lines {
 public:
  using Map = std::map<std::pair<const KeyInfo*, LineOwner>, Line>;

  Line& make(const KeyInfo& key, LineOwner owner, bool has_priority);
  std::ranges::subrange<Map::const_iterator> of(const KeyInfo& key) const;
  const std::set<int>& ranks() const { return ranks_; }

  /// Takes effect in each line as something is added to it.
  void share_memory_among(std::size_t recordings);

  /// Lines can be timed once this is set.
  std::optional<Nanos> to_wall;
  WallTime wall(Instant time) const { return WallTime(time.time_since_epoch() + *to_wall); }
  Instant instant(WallTime time) const { return Instant(time.time_since_epoch() - *to_wall); }
  /// The span, cut where the wall clock's seconds begin. A very long one gets longer pieces.
  std::vector<analysis::Span> seconds_of(analysis::Span span) const;
  void add(Line& line, analysis::Span span, analysis::Integral amount);
  /// Whether it is no further behind the others than it may be.
  bool keeps_up(const Line& line) const {
    return extent_ && !line.history.empty() && extent_->second - line.history.end() <= line.timeout;
  }

  /// The time that they cover, if there is any.
  std::optional<std::pair<WallTime, WallTime>> extent() const { return extent_; }

 private:
  Map lines_;
  std::set<int> ranks_;
  std::size_t priority_lines_ = 0;
  std::size_t recordings_ = 1;
  std::optional<std::pair<WallTime, WallTime>> extent_;
};

}  // namespace jobwatt::views::live
