#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/timeline.hpp"

namespace jobwatt::formats {

/// One of a node's curves, for a format that treats them all alike.
struct NodeCurve {
  enum class Kind { node, part, device, series, region, counter };

  Kind kind = Kind::node;
  std::string name;  ///< "total", "cpu", "powercap/package-0", "memory/host/memory", "solve"
  std::string unit;  ///< Of a level, or of what adds up: "J".
  bool is_level = false;
  std::function<analysis::Integral(std::size_t interval)> amount;
  const analysis::Energy* energy = nullptr;  ///< How it is known, if it is joules.
  const analysis::DeviceSummary* device = nullptr;
  const recording::Series* series = nullptr;
  const analysis::StepCurve* steps = nullptr;  ///< Only for a region or a counter.

  /// A level's mean, or an amount per second that keeps the integral. Nothing where none is known.
  std::optional<double> height(std::size_t index, const analysis::Interval& interval) const;
  /// The first later interval in which `height` may differ, or SIZE_MAX.
  std::size_t next_change(std::size_t index) const {
    return steps ? steps->next_change(index) : index + 1;
  }
  bool lacks_readings(std::size_t index, const analysis::Interval& interval) const {
    return amount(index).missing_s > interval.seconds() / 1000;
  }
  /// Of `height`: "W", "B/s".
  std::string height_unit() const;
};

/// The label of an interval that has its readings: "measured, cpu + dram".
std::string basis_and_coverage(const analysis::Energy& energy);
inline constexpr std::string_view missing_readings = "readings are missing";

/// The curves refer to both arguments, which must outlive them.
std::vector<NodeCurve> curves_of(const analysis::NodeSummary& node,
                                 const analysis::NodeTimeline& timeline);

/// Prints a message if the run is too long for the step that was asked for.
analysis::Timelines timelines_of(const analysis::RunSummary& run,
                                 const analysis::TimelineOptions& options);

}  // namespace jobwatt::formats
