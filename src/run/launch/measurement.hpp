#pragma once

#include <optional>

#include "measure/sampler/sampler_link.hpp"
#include "run/launch/node_agents.hpp"
#include "run/launch/plugin_link.hpp"
#include "run/launch/run_membership.hpp"
#include "run/launch/slurm_poller.hpp"

namespace jobwatt::run {

/// One wrapper's part in a run: its own node's sampler and, in an allocation, the other nodes'.
class Measurement {
 public:
  Measurement(RunMembership membership, const Environment& environment);

  /// Takes the first reading on every node. Rounds below zero are warm-ups, and the plugins begin
  /// after them.
  void prepare(int round);
  /// What the job needs in its environment, once the round is prepared.
  Environment job_variables() const;
  /// The part of that which its markers need.
  Environment marker_variables() const;
  void begin(Instant time = BootClock::now());
  void end(const recording::ExecutionEnd& ending, bool last);

  /// Handles the samplers' events until `fd` is readable, which returns true, or the deadline
  /// passes.
  bool wait_for(int fd, Deadline deadline);

  const RunMembership& membership() const { return membership_; }
  const recording::Execution& execution() const { return round_->execution(); }
  measure::SamplerLink& link() { return *link_; }
  const measure::SamplerLink& link() const { return *link_; }

 private:
  RunToken token() const;
  void stage_before();

  RunMembership membership_;
  std::optional<NodeAgents> agents_;
  std::optional<measure::SamplerLink> link_;
  std::optional<PluginLink> plugins_;
  std::optional<SlurmPoller> slurm_;
  std::optional<measure::ExecutionHandle> round_;
  Environment counter_variables_;
};

}  // namespace jobwatt::run
