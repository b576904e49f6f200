#pragma once

#include <map>
#include <span>
#include <vector>

#include "analysis/attribution/attribution.hpp"
#include "analysis/attribution/mark_summary.hpp"
#include "analysis/node_totals.hpp"
#include "analysis/track_share.hpp"

namespace jobwatt::analysis {

struct ProcessActivity {
  const recording::MarkedProcess* process;
  const recording::ProcessMarks* marks;  ///< With the paths numbered as in the tree.
};

/// Divides the energy of every meter of a node, since those that count are known only at the end.
class NodeAttribution {
 public:
  struct Inputs {
    const Tracks& tracks;
    const ActiveExecutions& active;
    const EnergyAccumulator& accumulator;
    const RegionTree& tree;
  };

  /// `measured` are the parts of the tick that belong to the run.
  void add(Span tick, const Spans& measured, std::span<const ProcessActivity> activities,
           const Inputs& inputs);

  /// Fills in the energies and the shares of `summary`'s regions.
  void summarise(const NodeTotals& totals, const RegionTree& tree, MarkSummary& summary) const;

 private:
  /// One meter, divided among all the job's processes.
  struct Division {
    MeterAttribution whole;
    /// The job's part by CPU time, from the first tick in which that was not the whole.
    std::optional<MeterAttribution> by_cpu_time;
    TrackShare share;

    void add(MeterInterval interval, const Spans& measured, const TrackShare::Drawn& drawn,
             const Inputs& inputs);
  };

  /// `meter` is null for the estimate. Null if there was nothing to divide.
  const Division* division_of(const Meter* meter) const;
  const MeterAttribution* attribution_of(const ShareTerm& term) const;

  /// By track. A GPU is here only inside a wider meter, since that is how the wider one divides it.
  std::map<TrackIndex, Division> meters_;
  /// By track. A GPU's energy goes only to the processes that use it.
  std::map<TrackIndex, MeterAttribution> own_gpus_;
  Division estimate_;
};

}  // namespace jobwatt::analysis
