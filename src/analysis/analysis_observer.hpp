#pragma once

#include <vector>

#include "analysis/active_executions.hpp"
#include "analysis/tracks.hpp"
#include "recording/marks.hpp"

namespace jobwatt::analysis {

class EnergyAccumulator;
struct NodeTotals;

/// Looks on while a recording is analysed.
class AnalysisObserver {
 public:
  virtual ~AnalysisObserver() = default;
  /// `not_yet_counted` says for each track whether no other recording has counted it in this span.
  virtual void entered(Span span, const Tracks& tracks, const std::vector<bool>& not_yet_counted,
                       const EnergyAccumulator& accumulator) = 0;
  virtual void marked(const recording::Marks& marks, const ActiveExecutions& active) = 0;
  virtual void end_recording(const NodeTotals& totals) = 0;
};

}  // namespace jobwatt::analysis
