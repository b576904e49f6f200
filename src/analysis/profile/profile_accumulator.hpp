#pragma once

#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "analysis/profile/activity.hpp"
#include "analysis/profile/profile_summary.hpp"
#include "analysis/profile/share_over_time.hpp"

namespace jobwatt::analysis {

/// One kind of profile of one recording. Ticks wait here until the meters have caught up. Each
/// tick's energy then goes to what ran in it, by CPU time, and the tick is forgotten.
class ProfileAccumulator {
 public:
  /// Is told of each stack's CPU seconds in each tick.
  using Listener = std::function<void(Span, CpuActivity, double)>;

  void take(const recording::Profile& profile);
  /// Enters the time up to `until`, as far as no tick reaches past it.
  void settle(Instant until, const ShareOverTime& share, const Listener& listener);
  /// Nothing earlier will be asked for.
  Instant waiting_from() const { return settled_; }

  /// Once all is settled. `joules` is the job's share without its GPUs.
  void finish(double joules);
  void add_programs(ProfileSummary& summary) const;
  void add_functions(ProfileSummary& summary) const;
  CallTrees call_trees(double gpu_joules) const;

 private:
  struct Entry {
    std::uint32_t node;
    double cpu_s;
  };
  struct Tick {
    Span span;
    std::vector<Entry> entries;
    std::vector<recording::StackAmount> processes;  ///< By node.
    double joules = 0;
    double watts = 0;
  };
  /// CPU seconds by node.
  struct RankUse {
    std::map<std::uint32_t, double> all;
    RankTime time;
  };

  std::uint32_t child(std::uint32_t parent, const recording::Function& function);
  std::uint32_t node_of(std::uint32_t stack);
  void enter_gap(Span span, const ShareOverTime& share);
  void enter(Tick tick, const ShareOverTime& share, const Listener& listener);
  void divide_current(const Tick& next);

  CallTree tree_;
  std::vector<StackActivity> activities_{1};  ///< Of each node.
  std::vector<std::uint32_t> depths_{0};
  // By the recording's numbers.
  std::vector<std::uint32_t> functions_;
  std::vector<std::uint32_t> stacks_;
  double unit_s_ = 0;

  std::deque<Tick> waiting_;
  Instant settled_{};
  Tick previous_;
  Tick current_;  ///< It is divided once the next is known.
  double idle_joules_ = 0;
  double scale_ = 0;  ///< From the weights in the tree to joules.
  std::map<std::uint32_t, std::uint64_t> processes_;
  std::map<int, RankUse> ranks_;
};

}  // namespace jobwatt::analysis
