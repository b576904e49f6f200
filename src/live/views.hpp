#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/energy.hpp"

// What can be seen of a run while it goes on. docs/api.md describes the same fields as JSON.
// A rate or a power is that of about the last second, and is absent once a node is not running.

namespace jobwatt::live {

enum class Activity { running, silent, finished, interrupted };

std::string_view to_string(Activity activity);
inline bool is_over(Activity activity) { return activity >= Activity::finished; }

struct DeviceView {
  std::string source;
  std::string name;
  std::string kind;
  std::string key;  ///< Of its power, for a plot.
  bool counted = false;
  std::optional<double> watts;
  Energy energy;
};

struct RegionView {
  std::string name;
  std::string key;
  std::uint64_t calls = 0;
  double duration_s = 0;          ///< Its own time, summed over threads.
  std::optional<double> threads;  ///< How many are in it now, on average.
  Energy energy;                  ///< Its own.
};

struct CounterView {
  std::string name;
  std::string key;
  std::optional<double> value;  ///< What has been added, or what was last set.
  std::optional<double> per_second;
  std::optional<double> per_joule;  ///< So far; only of a run or a node.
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
  Energy energy;
  std::vector<int> ranks;
  // Only where one node was asked for.
  std::vector<DeviceView> devices;
  std::vector<CounterView> counters;
};

struct WarningView {
  std::string code;
  std::string host;
  std::string message;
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
  Energy energy;
  int node_count = 0;
};

struct ShareView {
  Energy energy;
};

struct RunView : RunEntry {
  std::vector<std::string> command;
  std::optional<int> exit_code;
  std::optional<double> mean_watts;
  ShareView job_share;
  int silent_nodes = 0;
  int missing_nodes = 0;
  int rank_count = 0;
  std::optional<double> start_unix_s;
  bool allows_control = false;
  std::optional<double> parked_workers;
  std::vector<CommandView> control;
  double loaded = 1;                ///< Below 1 while long recordings are still being read.
  std::vector<DeviceView> devices;  ///< Summed over the nodes.
  std::vector<RegionView> regions;  ///< Those with the most energy first.
  std::vector<CounterView> counters;
  std::vector<WarningView> warnings;
};

/// From the widest to the finest.
enum class Level { job, node, rank, thread };
enum class Measure { value, rate, per_joule };
enum class Reach { recent, whole };

/// The power that makes up a node's energy.
inline constexpr std::string_view power_key = "power";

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
  Reach span = Reach::recent;
  std::string host;  ///< Only this node, unless empty.
  std::optional<int> rank;
  std::size_t offset = 0;
  std::size_t limit = 64;                 ///< Of lines.
  std::size_t points = most_plot_points;  ///< At most; a recent plot has the newest.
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
  std::vector<PlotLine> lines;
};

}  // namespace jobwatt::live
