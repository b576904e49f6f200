#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "analysis/energy_accumulator.hpp"

namespace jobwatt::analysis {

struct ShareTerm {
  const Meter* meter = nullptr;  ///< Null for the estimate.
  bool by_cpu_time = true;       ///< If not, all of its energy.
  bool is_subtracted = false;
};

/// How the meters make up the job's share. The same formula holds for a run, a round, a region and
/// any stretch of time, so these always add up.
struct ShareFormula {
  std::vector<ShareTerm> terms;
  std::optional<Coverage> covers;  ///< If it is less than that of the meters.

  Energy evaluate(const std::function<Energy(const ShareTerm&)>& energy_of) const;
};

/// Shared hardware goes by CPU time, the job's own GPUs count in full, and other GPUs not at all.
ShareFormula share_formula(const MeterSelection& selection, const EnergyAccumulator& accumulator,
                           const Tracks& tracks, int gpus_installed);

/// The joules of the least CPU time that the job's counter can show; 0 on a node of the job's own.
double share_resolution_joules(const ShareFormula& formula, const EnergyAccumulator& accumulator,
                               const Tracks& tracks);

/// A share below the resolution gets the range from nothing up to that.
Energy with_resolution(Energy share, double resolution_joules);

}  // namespace jobwatt::analysis
