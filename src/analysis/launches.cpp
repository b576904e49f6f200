#include "analysis/launches.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace jobwatt {
namespace {

using Recordings = std::vector<LoadedRecording*>;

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
    const auto is_known = [&](const StaySummary& stay) { return stays_.contains(stay.key); };
    const auto comes_again = [&](const StaySummary& stay) { return ranks_.contains(stay.rank); };
    // A wrapper that has lost its sampler goes on in a new recording.
    const bool goes_on = *summary.started() < end_ || summary.launch->first_round > 0 ||
                         std::ranges::any_of(summary.stays, is_known);
    if (!goes_on && std::ranges::any_of(summary.stays, comes_again)) {
      ++number_;
      ranks_.clear();
    }
    for (const StaySummary& stay : summary.stays) {
      stays_.insert(stay.key);
      ranks_.insert(stay.rank);
    }
    end_ = std::max(end_, *summary.ended());
    return number_;
  }

 private:
  std::size_t number_ = 0;
  WallTime end_ = WallTime::min();
  std::set<std::uint64_t> stays_;
  std::set<std::optional<int>> ranks_;
};

bool has_own_launch(const NodeSummary& summary) {
  return summary.launch && !summary.measured.empty() && summary.anchor &&
         summary.header.run.scope != scope::site;
}

/// No clocks of different nodes are compared in this.
std::map<LaunchKey, Recordings> group_by_key(Recordings recordings) {
  std::ranges::stable_sort(recordings, {}, [](const LoadedRecording* each) {
    return std::pair(std::string_view(each->summary.header.node.host), *each->summary.started());
  });
  std::map<std::tuple<std::string_view, std::string_view, int>, LaunchCounter> counters;
  std::map<LaunchKey, Recordings> groups;
  for (LoadedRecording* recording : recordings) {
    const NodeSummary& summary = recording->summary;
    const RunInfo& run = summary.header.run;
    const NodeInfo& node = summary.header.node;
    if (!summary.launch->id.empty()) {
      groups[{.id = summary.launch->id}].push_back(recording);
      continue;
    }
    const std::size_t number = counters[{node.host, run.job_id, run.restart}].number_of(summary);
    const bool is_plain = std::ranges::none_of(summary.stays, [](const StaySummary& stay) {
      return stay.rank || stay.role == Role::watch;
    });
    groups[{"", run.job_id, run.restart, number, is_plain ? node.host : std::string_view()}]
        .push_back(recording);
  }
  return groups;
}

struct Launch {
  WallTime begin;
  WallTime end;
  Recordings recordings;
};

/// By the clock of its first node alone, so that a wrong clock elsewhere cannot stretch it.
Launch with_times(Recordings recordings) {
  Launch launch{WallTime::max(), WallTime::min()};
  for (const LoadedRecording* recording : recordings) {
    const NodeSummary& summary = recording->summary;
    if (summary.header.node.host != recordings.front()->summary.header.node.host) break;
    launch.begin = std::min(launch.begin, *summary.started());
    launch.end = std::max(launch.end, *summary.ended());
  }
  launch.recordings = std::move(recordings);
  return launch;
}

std::vector<Launch> join_those_at_once(std::vector<Launch> launches) {
  std::ranges::sort(launches, {}, &Launch::begin);
  std::vector<Launch> joined;
  for (Launch& launch : launches) {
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
  Recordings leading;
  Recordings following;
  for (LoadedRecording& recording : recordings) {
    (has_own_launch(recording.summary) ? leading : following).push_back(&recording);
  }
  std::vector<Launch> groups;
  for (auto& [key, group] : group_by_key(std::move(leading))) {
    groups.push_back(with_times(std::move(group)));
  }
  std::vector<Launch> launches = join_those_at_once(std::move(groups));
  if (launches.size() < 2) return 1;

  // A node that has only nested wrappers belongs to the launch that was going on.
  for (LoadedRecording* recording : following) {
    const auto later = std::ranges::upper_bound(
        launches, recording->summary.started().value_or(WallTime::max()), {}, &Launch::begin);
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

}  // namespace jobwatt
