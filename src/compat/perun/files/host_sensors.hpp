#pragma once

#include <vector>

#include "analysis/timeline.hpp"
#include "compat/perun/files/sensor_names.hpp"

namespace jobwatt::compat::perun {

struct SensorCurve {
  SensorName name;
  Metadata metadata;
  /// Joules for a meter; for a resource, in perun's unit before its magnitude.
  analysis::Curve amounts;
  const Resource* resource = nullptr;  ///< Null for a meter.
  analysis::Energy energy;             ///< How a meter's joules are known.
};

/// perun adds up all meters, so these are ones that add up to the node's total. Where a wider meter
/// counts, they are its parts and a sensor for the rest of it.
std::vector<SensorCurve> sensors_of(const analysis::NodeSummary& node,
                                    const analysis::NodeTimeline& timeline);

/// Part of an interval of a timeline.
struct IntervalPart {
  analysis::Interval span;
  std::size_t interval = 0;
  double part = 1;

  analysis::Integral of(const analysis::Curve& curve) const {
    return {curve[interval].value * part, curve[interval].missing_s * part};
  }
};

/// The time of each round, by its number.
std::map<std::size_t, std::vector<IntervalPart>> rounds_of(const analysis::NodeTimeline& timeline);

/// A sensor's readings and metrics over one round, whose begin is second 0.
Node sensor_node(const SensorCurve& sensor, const std::vector<IntervalPart>& round);

/// A meter's joules in a round.
analysis::Energy energy_in(const SensorCurve& sensor, const std::vector<IntervalPart>& round);

}  // namespace jobwatt::compat::perun
