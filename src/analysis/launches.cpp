#include "analysis/launches.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace jobwatt::analysis {
namespace {

using RecordingPointers = std::vector<LoadedRecording*>;

struct LaunchKey {
  std::string_view id;  ///< The launcher's. The rest is for launches that have none.
  std::string_view job;
  int restart = 0;
  std::size_t earlier_on_node = 0;
  std::string_view host;  ///< Of a plain command, which is tied to no other node.

  auto operator<=>(const LaunchKey&) const = default;
};

/// Counts the launches that have no id, as a node's recordings come by in order of time.
class LaunchCounter {
 public:
  std::size_t number_of(const NodeSummary& summary) {
    const auto is_known = [&](const ExecutionSummary& execution) {
      return executions_.contains(execution.key);
    };
    const auto comes_again = [&](const ExecutionSummary& execution) {
      return ranks_.contains(execution.rank);
    };
    // A wrapper that has lost its sampler goes on in a new recording.
    const bool goes_on = *summary.started() < end_ || summary.launch->first_round > 0 ||
                         std::ranges::any_of(summary.executions, is_known);
    if (!goes_on && std::ranges::any_of(summary.executions, comes_again)) {
      ++number_;
      ranks_.clear();
    }
    for (const ExecutionSummary& execution : summary.executions) {
      executions_.insert(execution.key);
      ranks_.insert(execution.rank);
    }
    end_ = std::max(end_, *summary.ended());
    return number_;
  }

 private:
  std::size_t number_ = 0;
  WallTime end_ = WallTime::min();
  std::set<std::uint64_t> executions_;
  std::set<std::optional<int>> ranks_;
};

bool has_own_launch(const NodeSummary& summary) {
  return summary.launch && !summary.measured.empty() && summary.anchor &&
         summary.header.run.scope != recording::scope::site;
}

/// No clocks of different nodes are compared in this.
std::map<LaunchKey, RecordingPointers> group_by_key(RecordingPointers recordings) {
  std::ranges::stable_sort(recordings, {}, [](const LoadedRecording* each) {
    return std::pair(std::string_view(each->summary.header.node.host), *each->summary.started());
  });
  std::map<std::tuple<std::string_view, std::string_view, int>, LaunchCounter> counters;
  std::map<LaunchKey, RecordingPointers> groups;
  for (LoadedRecording* recording : recordings) {
    const NodeSummary& summary = recording->summary;
    const recording::RunInfo& run = summary.header.run;
    const recording::NodeInfo& node = summary.header.node;
    if (!summary.launch->id.empty()) {
      groups[{.id = summary.launch->id}].push_back(recording);
      continue;
    }
    const std::size_t number = counters[{node.host, run.job_id, run.restart}].number_of(summary);
    const bool is_plain =
        std::ranges::none_of(summary.executions, [](const ExecutionSummary& execution) {
          return execution.rank || execution.role == recording::Role::node_only;
        });
    groups[{"", run.job_id, run.restart, number, is_plain ? node.host : std::string_view()}]
        .push_back(recording);
  }
  return groups;
}

struct TimedLaunch {
  WallTime begin;
  WallTime end;
  RecordingPointers recordings;
};

/// By the clock of its first node alone, so that a wrong clock elsewhere cannot stretch it.
TimedLaunch with_times(RecordingPointers recordings) {
  TimedLaunch launch{WallTime::max(), WallTime::min()};
  for (const LoadedRecording* recording : recordings) {
    const NodeSummary& summary = recording->summary;
    if (summary.header.node.host != recordings.front()->summary.header.node.host) break;
    launch.begin = std::min(launch.begin, *summary.started());
    launch.end = std::max(launch.end, *summary.ended());
  }
  launch.recordings = std::move(recordings);
  return launch;
}

std::vector<TimedLaunch> join_concurrent(std::vector<TimedLaunch> launches) {
  std::ranges::sort(launches, {}, &TimedLaunch::begin);
  std::vector<TimedLaunch> joined;
  for (TimedLaunch& launch : launches) {
    if (joined.empty() || launch.begin >= joined.back().end) {
      joined.push_back(std::move(launch));
      continue;
    }
    joined.back().end = std::max(joined.back().end, launch.end);
    std::ranges::copy(launch.recordings, std::back_inserter(joined.back().recordings));
  }
  return joined;
}

}  // namespace

std::size_t number_launches(std::vector<LoadedRecording>& recordings) {
  RecordingPointers leading;
  RecordingPointers following;
  for (LoadedRecording& recording : recordings) {
    (has_own_launch(recording.summary) ? leading : following).push_back(&recording);
  }
  std::vector<TimedLaunch> groups;
  for (auto& [key, group] : group_by_key(std::move(leading))) {
    groups.push_back(with_times(std::move(group)));
  }
  std::vector<TimedLaunch> launches = join_concurrent(std::move(groups));
  if (launches.size() < 2) return 1;

  // A node that has only nested wrappers belongs to the launch that was going on.
  for (LoadedRecording* recording : following) {
    const auto later = std::ranges::upper_bound(
        launches, recording->summary.started().value_or(WallTime::max()), {}, &TimedLaunch::begin);
    (later == launches.begin() ? later : std::prev(later))->recordings.push_back(recording);
  }
  std::size_t earlier_rounds = 0;
  for (std::size_t number = 0; number < launches.size(); ++number) {
    std::size_t rounds = 0;
    for (LoadedRecording* recording : launches[number].recordings) {
      recording->launch = number;
      recording->earlier_rounds = earlier_rounds;
      rounds = std::max(rounds, recording->summary.rounds.size());
    }
    earlier_rounds += rounds;
  }
  std::ranges::stable_sort(recordings, {}, &LoadedRecording::launch);
  return launches.size();
}

}  // namespace jobwatt::analysis
