#pragma once

#include <span>

#include "analysis/energy_accumulator.hpp"
#include "analysis/share_formula.hpp"

namespace jobwatt::analysis {

/// All that is known of a recording once the whole of it has been entered.
struct NodeTotals {
  const Tracks& tracks;
  const ActiveExecutions& active;
  const EnergyAccumulator& accumulator;
  std::span<const Meter> meters;
  const MeterSelection& selection;
  const ShareFormula& share;

  /// `amount` as joules of a meter or, for null, of the estimate.
  Energy energy(const Meter* meter, const Integral& amount) const {
    // An estimate that was exported and imported again is read like a meter.
    const bool is_estimate = meter == nullptr || meter->device->source == estimate_source;
    return is_estimate ? accumulator.model().energy(amount) : meter->energy(amount);
  }
};

}  // namespace jobwatt::analysis
