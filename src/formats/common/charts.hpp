#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/run_summary.hpp"

// A run over time, reduced to what a screen can show.

namespace jobwatt::formats {

/// A quantity in equal bins of time from the run's start. NaN stands where nothing is known.
struct ChartLine {
  std::string name;
  bool is_total = false;
  std::vector<float> mean;
  /// The lowest and the highest step in each bin. Empty if a bin is one step, or if they are not
  /// drawn.
  std::vector<float> low;
  std::vector<float> high;
};

enum class ChartKind { power, nodes, activities, regions, counter, resource };

struct Chart {
  ChartKind kind = ChartKind::power;
  std::string title;
  std::string note;  ///< What the lines are, and how their values are known.
  std::string unit;
  double bin_s = 0;
  std::vector<ChartLine> lines;
};

struct NodeCharts {
  const analysis::NodeSummary* node = nullptr;
  std::vector<Chart> charts;
  analysis::CallTree stacks;
};

struct RunCharts {
  double length_s = 0;
  std::vector<Chart> job;  ///< Each has at least one line.
  /// For a run on several nodes: each one or, of many, those with the most and the least energy.
  std::vector<NodeCharts> nodes;
  /// Of many ranks, it has only those with the most and the least useful time.
  analysis::CallTrees stacks;
};

/// Every chart of a run, in a size that hardly grows with it. Throws Error.
RunCharts chart_run(const analysis::RunSummary& run);

/// Only the job's power, if there is any reading of it, in at most `bins`. Throws Error.
RunCharts chart_power(const analysis::RunSummary& run, std::optional<Nanos> step, std::size_t bins);

}  // namespace jobwatt::formats
