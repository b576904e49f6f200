#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/run_summary.hpp"
#include "views/report/overview.hpp"

// What can be seen of a run while it goes on. docs/reference/http.md has the same fields as JSON.
// A rate or a power is that of about the last second, and is absent once a node is not running.

namespace jobwatt::views::live {

enum class Activity { running, silent, finished, interrupted };

std::string_view to_string(Activity activity);
inline bool is_over(Activity activity) { return activity >= Activity::finished; }

/// The job's part of what the hardware drew.
struct ShareView {
  analysis::Energy energy;
  std::optional<double> watts;  ///< Only of a run or a node.
};

struct DeviceView {
  std::string source;
  std::string name;
  std::string kind;
  std::string key;  ///< Of its power, for a plot.
  bool counted = false;
  std::optional<double> watts;
  analysis::Energy energy;
};

struct RegionView {
  std::string name;
  std::string key;
  std::uint64_t calls = 0;
  double duration_s = 0;          ///< Its own time, summed over threads.
  std::optional<double> threads;  ///< How many are in it now, on average.
  analysis::Energy energy;        ///< Its own.
  ShareView job_share;
};

struct CounterView {
  std::string name;
  std::string key;
  std::optional<double> value;  ///< What has been added, or what was last set.
  std::optional<double> per_second;
  std::optional<double> per_joule;  ///< Of the job's share so far; only of a run or a node.
  std::string per_joule_text;       ///< With the marks that the share calls for.
};

struct ThreadView {
  int thread = 0;
  std::vector<CounterView> counters;
};

struct RankView {
  int rank = 0;
  std::string host;
  std::optional<double> busy_cpus;
  std::optional<double> memory_bytes;
  std::vector<CounterView> counters;
  std::vector<ThreadView> threads;  ///< Only where one rank was asked for.
};

struct NodeView {
  std::string host;
  Activity state = Activity::running;
  std::optional<double> silent_s;
  double duration_s = 0;
  std::optional<double> watts;
  analysis::Energy energy;
  ShareView job_share;
  std::vector<int> ranks;
  // Only where one node was asked for.
  std::vector<DeviceView> devices;
  std::vector<CounterView> counters;
};

/// A command of `jobwatt control` that parked or woke workers.
struct CommandView {
  double time_s = 0;
  std::string command;
};

/// A run in a list of them.
struct RunEntry {
  std::string id;
  std::string name;
  std::string job_id;
  std::string started_at;
  Activity state = Activity::running;
  double duration_s = 0;
  std::optional<double> watts;  ///< Without the silent nodes.
  analysis::Energy energy;
  int node_count = 0;
  std::optional<int> exit_code;
  std::optional<int> signal;
  ShareView job_share;
  bool is_shared = false;  ///< Other work had a noticeable part of the energy.
};

struct FindingView {
  std::string code;
  std::string message;
  analysis::Energy at_stake;
};

struct RunView : RunEntry {
  std::vector<std::string> command;
  std::optional<double> mean_watts;
  int silent_nodes = 0;
  int missing_nodes = 0;
  int rank_count = 0;
  std::optional<double> start_unix_s;
  bool allows_control = false;
  std::optional<double> parked_workers;
  std::uint64_t worker_changes = 0;
  std::vector<CommandView> control;
  double loaded = 1;                ///< Below 1 while long recordings are still being read.
  std::vector<DeviceView> devices;  ///< Summed over the nodes.
  std::vector<RegionView> regions;  ///< Those with the most energy first.
  std::vector<CounterView> counters;
  std::vector<analysis::Warning> warnings;
  std::vector<FindingView> advice;
  // As the HTML report has them.
  std::optional<KeyFigure> power_now;
  std::vector<KeyFigure> key_figures;
  std::vector<WarningGroup> warning_groups;
};

/// From the widest to the finest.
enum class Level { job, node, rank, thread };
enum class Measure { value, rate, per_joule };
enum class TimeRange { recent, whole };
/// What a line makes of the threads that it stands for.
enum class Combination { sum, mean };

/// The power that makes up a node's energy.
inline constexpr std::string_view power_key = "power";
/// The job's share of that.
inline constexpr std::string_view share_key = "power/job-share";

/// Something that can be plotted.
struct Key {
  std::string key;
  std::string name;
  std::string group;  ///< "power", "counter", "region" or "series".
  std::string unit;
  std::vector<Measure> views;
  std::vector<Level> levels;
};

inline constexpr std::size_t most_plot_lines = 1024;
inline constexpr std::size_t most_plot_points = 512;

struct PlotQuery {
  std::string key{power_key};
  Measure view = Measure::value;
  Level by = Level::job;
  TimeRange span = TimeRange::recent;
  std::string host;  ///< Only this node, unless empty.
  std::optional<int> rank;
  std::size_t offset = 0;
  std::size_t limit = 64;                 ///< Of lines.
  std::size_t points = most_plot_points;  ///< At most; a recent plot has the newest.
  Combination combine = Combination::sum;
};

struct PlotLine {
  std::string host;
  std::optional<int> rank;
  std::optional<int> thread;
  std::optional<double> now;
  std::vector<std::optional<double>> values;
};

/// Point i of each line is about the `step_s` seconds from `start_unix_s + i * step_s`.
struct Plot {
  std::string key;
  Measure view = Measure::value;
  Level by = Level::job;
  std::string unit;
  std::int64_t start_unix_s = 0;
  std::int64_t step_s = 1;
  std::size_t line_count = 0;  ///< Before `offset` and `limit`.
  Combination combine = Combination::sum;
  std::vector<PlotLine> lines;
};

}  // namespace jobwatt::views::live
