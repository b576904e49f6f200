#pragma once

#include <span>

#include "analysis/energy_accumulator.hpp"
#include "analysis/node_summary.hpp"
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
    if (meter && meter->device->source != estimate_source) return meter->energy(amount);
    Energy estimate = accumulator.model().energy(amount);
    // An estimate that was imported is read like a meter, and need not be of the CPU.
    if (meter && meter->device->kind != recording::DeviceKind::cpu)
      estimate.covers = meter->coverage();
    return estimate;
  }
};

/// Fills in the total, the job's share, the split, the rounds, the peak and the devices.
void summarise_energy(const NodeTotals& totals, NodeSummary& summary);

/// Fills in the executions, the series that are no meters, and the job's usage. Executions that are
/// still open count up to `latest`.
void summarise_resources(const NodeTotals& totals, Instant latest, NodeSummary& summary);

/// The job's usage on a node: its wrappers' exact figures where it has them, raised to what was
/// sampled where that is more, as it is for a job that was killed or that runs outside our tree.
std::optional<recording::Usage> job_usage(const NodeSummary& node);

/// Says what was wrong with each meter, and why a figure is absent. Call it after the energy is in.
void add_sensor_warnings(const NodeTotals& totals, NodeSummary& summary);

}  // namespace jobwatt::analysis
