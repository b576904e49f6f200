#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/run_summary.hpp"
#include "analysis/step_curve.hpp"
#include "analysis/track.hpp"

// A run over time, from the same analysis as its summary: every curve adds up to its total there.

namespace jobwatt::analysis {

/// One amount for each interval of a timeline.
using Curve = std::vector<Integral>;

/// A counter's rate or a gauge's mean over the known part of an interval; nothing if none is known.
/// To keep a curve's integral, divide its `value` by the whole interval instead.
std::optional<double> known_rate(const Integral& amount, const Interval& interval);

struct SeriesCurve {
  recording::Series series;
  Curve amounts;
};

/// One of the job's own counters, over all its threads on the node.
struct CounterCurve {
  StepCurve rates;    ///< What was added to it, per second.
  StepCurve levels;   ///< The sum of the last values; empty if it was never set.
  StepCurve setters;  ///< How many threads have a value in that sum, with the same steps.
};

struct NodeTimeline {
  /// When the node was measured, cut at multiples of the step. Warm-ups and pauses lie between.
  std::vector<Interval> intervals;
  Nanos shift{};  ///< From the clock of the node's recordings to the axis.

  // Joules. A curve is empty where the summary's figure is unavailable.
  Curve total;
  Curve share;  ///< Only if the options ask for it.
  Curve cpu;
  Curve dram;
  Curve gpu;
  std::vector<Curve> devices;  ///< One for each of the summary's.

  std::vector<SeriesCurve> series;  ///< All but meters; an execution's own go by its `device`.
  /// The mean number of threads whose innermost region it was. Times an interval's seconds, these
  /// add up to the region's own time.
  std::map<std::string, StepCurve> regions;
  std::map<std::string, CounterCurve> counters;
  // Only if the options ask for stacks.
  std::map<std::string, StepCurve> activities;  ///< The CPUs that were busy with each.
  CallTrees stacks;
  std::map<std::string, recording::Execution> executions;  ///< By key, warm-ups too.
  std::map<std::string, recording::GpuUse> gpu_uses;       ///< By the key of their execution.

  Nanos on_axis(Instant time) const { return time.time_since_epoch() + shift; }
  /// Of whichever source has it. Null if none does.
  const Curve* find_curve(std::string_view device, std::string_view quantity) const;
  /// Nothing if it is unknown there, or if the curve is null or empty.
  std::optional<double> rate_in(const Curve* curve, std::size_t interval) const;
  /// The part of an interval's amount that falls to some `seconds` of it.
  double amount_in(const Curve& curve, std::size_t interval, double seconds) const;
};

struct CurveNames {
  std::set<std::string> regions;
  std::set<std::string> counters;
  std::set<std::string> series;
};

struct TimelineOptions {
  /// By default the run's sampling period, or a multiple that keeps a node's curves within 48 MiB.
  std::optional<Nanos> step;
  /// The step is made a multiple of itself if a node would have more than about this many.
  std::size_t max_intervals = 200'000;
  bool series = true;
  bool marks = true;
  bool share = false;
  bool stacks = false;
  std::optional<CurveNames> only;  ///< Leaves out the regions, counters and series that it lacks.
};

/// Puts the nodes of a run on one axis. It reads a node's recordings only when asked for that node,
/// so a large run need not be in memory at once. The run must outlive it.
class Timelines {
 public:
  explicit Timelines(const RunSummary& run, const TimelineOptions& options = {});

  WallTime origin() const { return origin_; }
  Nanos length() const { return length_; }
  Nanos step() const { return step_; }

  /// From the clock of a node's recordings to the axis.
  Nanos shift(std::size_t node) const { return shifts_[node]; }

  /// `node` counts in `run.nodes`. Safe on many threads. Throws Error.
  NodeTimeline of(std::size_t node) const;

 private:
  const RunSummary& run_;
  TimelineOptions options_;
  std::vector<Nanos> shifts_;
  WallTime origin_;
  Nanos length_{};
  Nanos step_{};
};

struct TimedCommand {
  Nanos time{};
  std::string text;
};

/// What `jobwatt control` did to the run, in order, each when it first reached a node.
std::vector<TimedCommand> commands_of(const RunSummary& run);

}  // namespace jobwatt::analysis
