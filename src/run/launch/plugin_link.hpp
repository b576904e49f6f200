#pragma once

#include "measure/sampler/sampler_link.hpp"
#include "run/launch/run_membership.hpp"

namespace jobwatt::run {

/// A wrapper's connection to the process that runs its node's plugins, which it finds or starts.
/// Without plugins it does nothing at all. Failures are printed and never thrown.
class PluginLink {
 public:
  explicit PluginLink(const RunMembership& membership);

  /// When the first phase will be over on any node, if it begins now.
  Deadline first_phase_deadline() const;
  /// Returns once the node's plugins have had their first phase.
  void stage_before();
  /// For the node's last wrapper, returns once the plugins' remaining phases on this node are over.
  void stage_after(const recording::ExecutionEnd& ending, const measure::SamplerLink& sampler);

 private:
  /// A signal that asks us to end is obeyed after `grace`.
  void await_answer(Deadline deadline, Nanos grace, bool prints_notices);

  const RunMembership& membership_;
  measure::SamplerConnection connection_;
};

}  // namespace jobwatt::run
