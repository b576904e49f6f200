#pragma once

#include <map>
#include <span>
#include <vector>

#include "analysis/node_books.hpp"
#include "analysis/regions/attribution.hpp"
#include "analysis/regions/mark_summary.hpp"

namespace jobwatt {

struct ProcessActivity {
  const MarkedProcess* process;
  const ProcessMarks* marks;  ///< With the paths numbered as in the tree.
};

/// Divides the energy of every meter of a node, since those that count are known only at the end.
class NodeAttribution {
 public:
  struct Inputs {
    const Tracks& tracks;
    const Presence& presence;
    const Ledger& ledger;
    const RegionTree& tree;
  };

  /// `measured` are the parts of the tick that belong to the run.
  void add(Span tick, const Spans& measured, std::span<const ProcessActivity> activities,
           const Inputs& inputs);

  /// Fills in the energies of `summary`'s regions, which add up to no more than `total`.
  void summarise(const NodeBooks& books, const Energy& total, const RegionTree& tree,
                 MarkSummary& summary) const;

 private:
  /// By track. A GPU's energy goes only to the processes that use it.
  std::map<TrackIndex, MeterAttribution> meters_;
  /// A GPU's energy as it would fall to all processes, which is how a meter around it divides it.
  std::map<TrackIndex, MeterAttribution> enclosed_gpus_;
  MeterAttribution estimate_;
};

}  // namespace jobwatt
