#pragma once

#include <optional>

#include "measure/sampler/sampler_link.hpp"
#include "run/launch/placement.hpp"
#include "run/launch/plugin_link.hpp"
#include "run/launch/watchers.hpp"

namespace jobwatt {

/// One wrapper's part in a run: its own node's sampler and, in an allocation, the other nodes'.
class Measurement {
 public:
  Measurement(Placement placement, const Environment& environment);

  /// Has every node read. Rounds below zero are warm-ups, and the plugins begin after them.
  void prepare(int round);
  /// What the job needs in its environment, once the round is prepared.
  Environment job_variables() const;
  void begin();
  void end(const StayEnd& ending, bool last);

  /// Looks after the samplers until `fd` is readable, which returns true, or the deadline passes.
  bool wait_for(int fd, Deadline deadline);

  const Placement& placement() const { return placement_; }
  const Stay& stay() const { return stay_; }
  SamplerLink& link() { return *link_; }
  const SamplerLink& link() const { return *link_; }

 private:
  RunToken token() const;
  void stage_before();

  Placement placement_;
  std::optional<Watchers> watchers_;
  std::optional<SamplerLink> link_;
  std::optional<PluginLink> plugins_;
  Stay stay_;
  Environment parsec_variables_;
};

}  // namespace jobwatt
