#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/timeline.hpp"
#include "compat/perun/files/host_sensors.hpp"

namespace jobwatt::compat::perun {

/// One rank's calls of one region in one round.
struct Calls {
  std::uint64_t count = 0;
  double seconds = 0;
  /// Seconds since the round began, of a begin, its end, and so on. It lacks the calls that the
  /// recording's timeline has thinned out; the two figures above never do.
  std::vector<double> edges;
};

/// By region and rank.
using RoundCalls = std::map<std::string, std::map<int, Calls>>;

/// By round.
std::map<std::size_t, RoundCalls> calls_on(
    const analysis::NodeSummary& node, const analysis::NodeTimeline& timeline,
    const std::map<std::size_t, std::vector<IntervalPart>>& rounds);

/// Gives a round, which has its hosts already, its regions. As in perun, a call's power is that of
/// its whole host while it lasted.
void add_regions(Node& round, const RoundCalls& calls);

}  // namespace jobwatt::compat::perun
