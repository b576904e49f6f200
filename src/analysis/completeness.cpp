#include "analysis/completeness.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "base/host_list.hpp"
#include "base/units.hpp"
#include "settings/settings.hpp"

namespace jobwatt::analysis {
namespace {

/// How long a living sampler on another node may seem to write nothing.
Nanos longest_silence(const LoadedRecording& recording) {
  constexpr Nanos heartbeats = 5s;
  struct statfs file_system{};
  if (statfs(recording.file.path.c_str(), &file_system) != 0 ||
      file_system.f_type != NFS_SUPER_MAGIC) {
    return heartbeats;
  }
  // NFS shows a write to others only after a sync, and caches what it has seen for up to a minute.
  return restore_settings(recording.summary.header.settings, {}).sync_period + 60s;
}

std::string_view without_domain(std::string_view host) { return host.substr(0, host.find('.')); }

void check_nodes(std::span<const LoadedRecording> recordings, const recording::RunInfo& info,
                 RunSummary& run) {
  std::set<std::string_view> arrived;
  std::set<std::string_view> short_names;
  for (const LoadedRecording& recording : recordings) {
    const recording::NodeInfo& node = recording.summary.header.node;
    if (!node.measured) continue;
    arrived.insert(node.host);
    short_names.insert(without_domain(node.host));
  }
  const int missing = info.nodes.value_or(0) - static_cast<int>(arrived.size());
  if (missing <= 0) return;
  run.missing_nodes += missing;
  std::vector<std::string> names = expand_host_list(info.node_list);
  std::erase_if(
      names, [&](const std::string& name) { return short_names.contains(without_domain(name)); });
  // The scheduler's names need not be the hosts' own.
  const std::string which = std::ssize(names) == missing ? ": " + name_a_few(names) : "";
  run.warnings.push_back({"nodes-missing"_warning, "",
                          fmt::format("nothing has arrived from {} of {} nodes{} (if they share no "
                                      "file system, copy their folders together)",
                                      missing, *info.nodes, which)});
}

/// The numbers below `count` that are not in `present`, as "3" and "5-9".
std::vector<std::string> absent_ranges(const std::set<int>& present, int count) {
  std::vector<std::string> ranges;
  int first = 0;
  const auto add_below = [&](int end) {
    if (end - first == 1) ranges.push_back(std::to_string(first));
    if (end - first > 1) ranges.push_back(fmt::format("{}-{}", first, end - 1));
  };
  for (const int rank : present) {
    add_below(rank);
    first = rank + 1;
  }
  add_below(count);
  return ranges;
}

/// A sampler ends with its last command, so only a paused round, as of a Python generator, leaves
/// a gap in one recording.
bool goes_on_after_pause(const ExecutionSummary* before, const ExecutionSummary& next) {
  return before != nullptr && !next.rank && before->round == next.round &&
         to_seconds(next.begin - before->begin) >= before->duration_s;
}

/// Whether a rank, or a node with no launcher, ended the same round of a launch twice.
bool has_repeated_command(std::span<const LoadedRecording> recordings) {
  std::set<std::tuple<std::string_view, std::optional<int>, int>> ended;
  for (const LoadedRecording& recording : recordings) {
    const std::string_view host = recording.summary.header.node.host;
    const ExecutionSummary* before = nullptr;
    for (const ExecutionSummary& execution : recording.summary.executions) {
      if (execution.role != recording::Role::command || !execution.ended || execution.warmup)
        continue;
      if (goes_on_after_pause(std::exchange(before, &execution), execution)) continue;
      if (!ended
               .emplace(execution.rank ? std::string_view() : host, execution.rank, execution.round)
               .second) {
        return true;
      }
    }
  }
  return false;
}

void check_ranks(std::span<const LoadedRecording> recordings, const recording::RunInfo& info,
                 RunSummary& run) {
  // torchrun starts a failed rank again, and each step of a site's job is a command of its run.
  const bool may_repeat = info.launcher == "torchrun" || info.scope == recording::scope::site;
  if (!may_repeat && has_repeated_command(recordings)) {
    run.warnings.push_back({"run-reused"_warning, "",
                            "several commands ran under this id, and all are added up under the "
                            "first one's name; give each its own --run-id to keep them apart"});
  }
  const int ranks = std::max(info.ranks.value_or(0), 0);
  std::set<int> arrived;
  std::size_t most_on_a_node = 1;
  for (const LoadedRecording& recording : recordings) {
    most_on_a_node = std::max(most_on_a_node, recording.summary.executions.size());
    for (const ExecutionSummary& execution : recording.summary.executions) {
      if (execution.role == recording::Role::command && execution.rank >= 0 &&
          execution.rank < ranks) {
        arrived.insert(*execution.rank);
      }
    }
  }
  const std::size_t missing = ranks - arrived.size();
  if (missing == 0) return;
  run.warnings.push_back({"ranks-missing"_warning, "",
                          fmt::format("nothing has arrived from {} of {} ranks: {}", missing, ranks,
                                      name_a_few(absent_ranges(arrived, ranks)))});
  // Some launchers do not say how many nodes there are; this many would hold those ranks.
  if (!info.nodes) run.missing_nodes += static_cast<int>(missing / most_on_a_node);
}

void check_clocks(std::span<const LoadedRecording> recordings, RunSummary& run) {
  std::map<std::string, double> ahead;
  for (const LoadedRecording& recording : recordings) {
    const auto& anchor = recording.summary.anchor;
    if (anchor && anchor->ahead_of_storage) {
      ahead[recording.summary.header.node.host] = to_seconds(*anchor->ahead_of_storage);
    }
  }
  if (ahead.size() < 2) return;
  std::vector<double> offsets{0};  // the file system counts too, and decides between two nodes
  for (const auto& [host, seconds] : ahead) offsets.push_back(seconds);
  std::ranges::sort(offsets);
  const double lower = offsets[(offsets.size() - 1) / 2];
  const double upper = offsets[offsets.size() / 2];
  const double usual = std::abs(lower) < std::abs(upper) ? lower : upper;
  for (const auto& [host, seconds] : ahead) {
    const double skew = seconds - usual;
    if (std::abs(skew) < 2) continue;
    run.warnings.push_back(
        {"clock-skew"_warning, host,
         fmt::format("the wall clock is {} {} the other nodes'; no duration or total depends on it",
                     format_seconds(std::abs(skew)), skew > 0 ? "ahead of" : "behind")});
  }
}

/// The worst of the commands' last endings, as launchers report it.
void find_exit_status(RunSummary& run) {
  std::map<std::pair<std::uint64_t, std::optional<int>>, const ExecutionSummary*> last_failures;
  bool any_ended = false;
  for (const NodeSummary& node : run.nodes) {
    for (const ExecutionSummary& execution : node.executions) {
      if (execution.role != recording::Role::command || !execution.ended) continue;
      any_ended = true;
      if (execution.exit_code != 0) {
        last_failures[{execution.launch, execution.rank}] = &execution;
      } else if (run.restarts_ranks()) {
        last_failures.erase({execution.launch, execution.rank});
      }
    }
  }
  int worst = 0;
  for (const auto& [rank, execution] : last_failures) {
    const int status =
        execution->signal ? 128 + *execution->signal : execution->exit_code.value_or(0);
    if (status <= worst) continue;
    worst = status;
    run.exit_code = execution->exit_code;
    run.signal = execution->signal;
  }
  if (last_failures.empty() && any_ended && run.state == State::finished) run.exit_code = 0;
}

}  // namespace

State state_of(const LoadedRecording& recording) {
  const NodeSummary& summary = recording.summary;
  if (summary.closed) {
    const bool whole = !summary.abandoned && !summary.executions.empty() &&
                       std::ranges::all_of(summary.executions, &ExecutionSummary::ended);
    return whole ? State::finished : State::interrupted;
  }
  if (summary.header.version.empty()) return State::interrupted;
  const std::optional<bool> alive = summary.header.sampler.alive();
  const bool running = alive ? *alive
                             : std::chrono::system_clock::now() - recording.file.changed <
                                   longest_silence(recording);
  return running ? State::running : State::interrupted;
}

void check_arrivals(std::span<const LoadedRecording> recordings, RunSummary& run) {
  if (recordings.empty()) return;
  const auto expects_most =
      std::ranges::max_element(recordings, {}, [](const LoadedRecording& each) {
        return std::tuple(each.summary.header.run.nodes, each.summary.header.run.ranks);
      });
  const recording::RunInfo& info = expects_most->summary.header.run;
  check_nodes(recordings, info, run);
  check_ranks(recordings, info, run);
  check_clocks(recordings, run);
}

void judge_ending(RunSummary& run) {
  std::vector<std::string> running;
  std::vector<std::string> interrupted;
  for (const NodeSummary& node : run.nodes) {
    if (node.state == State::running) running.push_back(node.header.node.host);
    if (node.state == State::interrupted) interrupted.push_back(node.header.node.host);
  }
  const bool all_arrived = run.missing_nodes == 0 && !run.nodes.empty();
  run.state = interrupted.empty() && all_arrived ? State::finished : State::interrupted;
  if (!running.empty()) run.state = State::running;
  if (run.nodes.size() + run.missing_nodes > 1) {
    if (!running.empty()) {
      run.warnings.push_back(
          {"nodes-running"_warning, "", "still running on " + name_a_few(running)});
    }
    if (!interrupted.empty()) {
      run.warnings.push_back({"nodes-incomplete"_warning, "",
                              "interrupted on " + name_a_few(interrupted) +
                                  "; all that was written there is counted"});
    }
  }
  find_exit_status(run);
}

}  // namespace jobwatt::analysis
