#pragma once

#include <functional>
#include <string>

#include "base/descriptor.hpp"
#include "run/launch/node_agents.hpp"
#include "run/launch/run_membership.hpp"

namespace jobwatt::run {

/// The one process of a run that asks Slurm for the energy of its nodes: at the start, once a
/// minute, and at the end. It is apart from the wrapper, so a slow slurmctld holds nothing up.
class SlurmPoller {
 public:
  /// It starts only for a run's leading wrapper, and only where Slurm measures energy. `agents` are
  /// the run's, or null.
  SlurmPoller(const RunMembership& membership, const NodeAgents* agents,
              const std::function<std::string()>& token, const Environment& environment);

  /// Waits up to a second for the last answer. The step that is asked about has to last until then.
  void finish();

 private:
  Descriptor socket_;
  Instant start_ = BootClock::now();
};

}  // namespace jobwatt::run
