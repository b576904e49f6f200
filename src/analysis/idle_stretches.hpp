#pragma once

#include <span>
#include <vector>

#include "analysis/active_executions.hpp"
#include "analysis/spans.hpp"
#include "analysis/tracks.hpp"

namespace jobwatt::analysis {

/// Finds the long stretches in which a job used neither a CPU nor a GPU. Time for which that is
/// unknown is not idle.
class IdleStretches {
 public:
  /// `cpu` has the job's CPU seconds between each two of the `edges`.
  void enter(const std::vector<Instant>& edges, std::span<const Integral> cpu, const Tracks& tracks,
             const ActiveExecutions& active);
  /// Of very many, the first ones and the last.
  Spans spans() const;

 private:
  Spans spans_;  ///< The last may still be short.
};

}  // namespace jobwatt::analysis
