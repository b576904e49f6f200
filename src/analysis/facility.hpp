#pragma once

#include <optional>

#include "analysis/carbon.hpp"
#include "analysis/run_summary.hpp"
#include "settings/settings.hpp"

namespace jobwatt::analysis {

/// What the job's share came to at the facility's meter.
struct Facility {
  Settings factors;
  Energy energy;  ///< What overhead and PUE add is assumed, so it counts as estimated.
  std::optional<double> co2e_g;
  std::optional<double> cost;
  CarbonSource carbon;
};

/// A factor from a flag or a variable replaces the recorded one; one from a file replaces only a
/// default, so that an old run does not change with the configuration.
Facility facility_of(const RunSummary& run, const Settings& current);

/// For any share, with the overhead of one node for `node_s` seconds.
Facility facility_with(const Settings& factors, const Energy& share, double node_s);

/// A shared node's overhead is shared as its energy is.
double part_of_node(const NodeSummary& node);

}  // namespace jobwatt::analysis
