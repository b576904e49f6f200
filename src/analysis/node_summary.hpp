#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/attribution/mark_summary.hpp"
#include "analysis/energy.hpp"
#include "analysis/profile/profile_summary.hpp"
#include "analysis/share_history.hpp"
#include "analysis/spans.hpp"
#include "recording/events.hpp"
#include "recording/header.hpp"

namespace jobwatt::analysis {

enum class State { finished, running, interrupted };

inline std::string_view to_string(State state) {
  if (state == State::finished) return "finished";
  return state == State::running ? "running" : "interrupted";
}

/// For usage and the like, whose sum is unknown until one part of it is known.
template <class Totals>
void add_if_known(std::optional<Totals>& sum, const std::optional<Totals>& more) {
  if (more) (sum ? *sum : sum.emplace()).add(*more);
}

struct DeviceSummary {
  recording::Device device;
  bool counted = false;
  bool claimed = false;     ///< A GPU that the job may use.
  bool integrated = false;  ///< From power readings rather than an energy counter.
  Energy energy;
  // How often all its energy, and the job's part of that by CPU time, are in the share: -1, 0 or 1.
  int share_whole = 0;
  int share_by_cpu = 0;
};

struct RoundSummary {
  double duration_s = 0;
  Energy energy;
  Energy share;
  std::optional<recording::Usage> usage;
};

/// How a recording's outermost wrapper was started.
struct LaunchInfo {
  std::string id;  ///< The launcher's; empty if there was none, or it gives none.
  int first_round = 0;
};

/// Small, because a large run has a million of them.
struct ExecutionSummary {
  std::uint64_t key = 0;
  std::uint64_t launch = 0;
  recording::Role role = recording::Role::command;
  int round = 0;
  std::optional<int> rank;
  std::optional<std::int16_t> exit_code;
  std::optional<std::int16_t> signal;
  bool warmup = false;
  bool enclosed = false;
  bool ended = false;
  Instant begin;
  double duration_s = 0;
  std::optional<recording::Usage> usage;
};

/// A series that is no meter.
struct SeriesSummary {
  std::string name;
  std::string unit;
  bool is_counter = false;
  double value = 0;  ///< A counter's gain; a gauge's integral over `known_s`.
  double known_s = 0;
  std::optional<double> peak;

  void add(const SeriesSummary& more) {
    value += more.value;
    known_s += more.known_s;
    peak = std::max(peak, more.peak);
  }
};

/// A command of `jobwatt control` that parked or woke workers on the node.
struct RecordedCommand {
  Instant time;
  std::string request;  ///< The same on every node.
  std::string text;
};

/// All that a report needs of one recording or, once merged, of one node.
struct NodeSummary {
  recording::Header header;
  State state = State::interrupted;
  bool closed = false;                      ///< The sampler finished in good order...
  bool abandoned = false;                   ///< ...but a wrapper had not.
  std::optional<recording::Anchor> anchor;  ///< The first.
  Spans measured;
  double duration_s = 0;
  Spans idle;  ///< The long stretches in which the job used neither a CPU nor a GPU.

  Energy energy;
  Energy share;
  std::string share_rule;
  std::vector<ShareSlice> share_history;  ///< Those of several recordings may overlap.
  Split split;
  std::optional<double> peak_watts;
  std::vector<RoundSummary> rounds;
  std::vector<DeviceSummary> devices;
  int gpus_read = 0;

  std::vector<ExecutionSummary> executions;
  std::optional<LaunchInfo> launch;              ///< Nothing if all its wrappers are nested.
  std::optional<recording::Usage> usage;         ///< Of the job on this node.
  std::optional<recording::MemoryState> memory;  ///< As the job left it.
  std::optional<recording::TaskTotals> tasks;    ///< Of the executions that ended in good order.
  std::vector<SeriesSummary> series;
  MarkSummary marks;  ///< By Dimension::region.
  std::map<Dimension, MarkSummary> other_dimensions;
  ProfileSummary profile;
  std::vector<RecordedCommand> commands;
  std::vector<recording::Notice> warnings;
  std::uint64_t added_meters_stamp = 0;  ///< Of the files of the added meters that it holds.
  /// The paths of the files behind it. Where they overlap, the earlier one is counted.
  std::vector<std::string> recordings;
  /// For each of them, the number of rounds in the run's earlier launches.
  std::vector<std::size_t> earlier_rounds;

  std::optional<WallTime> started() const {
    if (!anchor) return std::nullopt;
    return anchor->wall + (measured.empty() ? 0s : measured.front().begin - anchor->time);
  }
  std::optional<WallTime> ended() const {
    if (!anchor) return std::nullopt;
    return anchor->wall + (measured.empty() ? 0s : measured.back().end - anchor->time);
  }
  const SeriesSummary* find_series(std::string_view name) const {
    const auto found = std::ranges::find(series, name, &SeriesSummary::name);
    return found == series.end() ? nullptr : &*found;
  }
  /// Whichever source has read it.
  const SeriesSummary* find_series(const recording::Device& device,
                                   std::string_view quantity) const {
    const std::string suffix = '/' + device.name + '/' + std::string(quantity);
    const auto found = std::ranges::find_if(
        series, [&](const SeriesSummary& each) { return each.name.ends_with(suffix); });
    return found == series.end() ? nullptr : &*found;
  }
};

}  // namespace jobwatt::analysis
