#pragma once

#include "analysis/energy.hpp"
#include "analysis/track.hpp"
#include "recording/header.hpp"
#include "settings/settings.hpp"

namespace jobwatt::analysis {

/// The source of the device that stands for an estimate.
inline constexpr std::string_view estimate_source = "estimate";

/// CPU power from CPU load, for nodes with no readable sensor.
struct EstimateModel {
  bool enabled = false;
  /// The recorded one or, for a run without, the straight line of its settings.
  recording::PowerCurve curve;
  int cores = 0;
  int threads = 0;

  static EstimateModel of(const recording::Header& header);
  static EstimateModel of(const recording::NodeInfo& node, const Settings& settings);

  /// What each busy thread adds to the idle power, at a steady load of these busy CPU seconds.
  double watts_per_busy_thread(const Integral& busy, double seconds) const;
  /// Joules from the busy CPU seconds in an interval of this length, by default at a steady load.
  Integral joules(const Integral& busy, double seconds,
                  std::optional<double> watts_per_thread = {}) const;
  Energy energy(const Integral& joules) const;
};

}  // namespace jobwatt::analysis
