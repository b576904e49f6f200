#pragma once

#include "analysis/energy.hpp"
#include "analysis/track.hpp"
#include "recording/header.hpp"

namespace jobwatt::analysis {

/// The source of the device that stands for an estimate.
inline constexpr std::string_view estimate_source = "estimate";

/// CPU power as a straight line from idle to busy, for nodes with no readable sensor.
struct EstimateModel {
  bool enabled = false;
  double idle_watts = 0;          ///< Of all the node's CPUs.
  double watts_per_busy_cpu = 0;  ///< On top of that.
  double range_factor = 1;

  static EstimateModel of(const recording::Header& header);

  /// Joules from the busy CPU seconds in an interval of this length.
  Integral joules(const Integral& busy, double seconds) const {
    return {idle_watts * (seconds - busy.missing_s) + watts_per_busy_cpu * busy.value,
            busy.missing_s};
  }
  Energy energy(const Integral& joules) const;
};

}  // namespace jobwatt::analysis
