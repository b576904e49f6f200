#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/timeline.hpp"
#include "formats/common/charts.hpp"

// The data behind charts: each quantity in every step of a time grid that all nodes share.

namespace jobwatt::formats {

struct TimeGrid {
  Nanos step{};
  std::size_t steps = 0;
};

struct ChartSeriesName {
  ChartKind kind = ChartKind::power;
  std::string chart;
  std::string unit;
  std::string line;          ///< Empty for a total.
  bool is_averaged = false;  ///< Over nodes; the others are added.

  auto operator<=>(const ChartSeriesName&) const = default;
};

ChartSeriesName power_series_name(std::string line);
inline constexpr std::string_view share_line = "job's share";

/// A rate or a level in each step; NaN where it is unknown.
using ChartSeries = std::map<ChartSeriesName, std::vector<float>>;

inline constexpr std::size_t most_charted_regions = 24;
inline constexpr std::size_t most_charted_counters = 12;

/// As many as a page can show: the regions with the most energy, and no series of a single rank.
analysis::CurveNames choose_curves(const analysis::RunSummary& run);

ChartSeries series_of_node(const analysis::NodeSummary& node,
                           const analysis::NodeTimeline& timeline, const TimeGrid& grid);

/// Adds up the nodes' series. In each step, only the nodes that have a value count.
class ChartSeriesSum {
 public:
  void add(const ChartSeries& node);
  ChartSeries result() &&;

 private:
  struct Step {
    float sum = 0;
    unsigned nodes = 0;
  };
  std::map<ChartSeriesName, std::vector<Step>> sums_;
};

}  // namespace jobwatt::formats
