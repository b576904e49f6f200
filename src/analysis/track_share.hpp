#pragma once

#include <functional>
#include <vector>

#include "analysis/energy_accumulator.hpp"

namespace jobwatt::analysis {

/// The job's part of one meter's energy in spans that are shorter than the accumulator's intervals.
/// Within an interval the share goes to the times at which the job used CPU time, up to all that
/// was drawn then. So the parts of an interval add up to its share, and a pause gets only what is
/// left.
class TrackShare {
 public:
  /// The meter's joules in a span.
  using Drawn = std::function<double(Span)>;

  /// From 0 to 1, and exactly 1 where the job had the node to itself. The span has been entered.
  double part_in(Span span, const Drawn& drawn, const EnergyAccumulator& accumulator,
                 const Tracks& tracks);

 private:
  void divide(const SharedInterval& interval, const Drawn& drawn, const Track& job_cpu);

  std::vector<SharedInterval> pieces_;  ///< Of the interval that was divided last.
};

}  // namespace jobwatt::analysis
