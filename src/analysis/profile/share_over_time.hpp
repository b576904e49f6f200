#pragma once

#include <vector>

#include "analysis/energy_accumulator.hpp"

namespace jobwatt::analysis {

/// What the job's CPUs had of the energy at any time that has been entered, by the meters that
/// count so far. Those are not finally chosen until the end, so its joules serve only as weights.
class ShareOverTime {
 public:
  struct Amount {
    double seconds = 0;  ///< That were measured.
    double joules = 0;
    double job_cpu_s = 0;     ///< At the mean pace of each interval that has a share of its own.
    double drawn_joules = 0;  ///< With what other work had.
  };

  ShareOverTime(const Tracks& tracks, const ActiveExecutions& active,
                const EnergyAccumulator& accumulator);

  Amount in(Span span) const;

 private:
  double drawn_in(Span span) const;

  const Tracks& tracks_;
  const EnergyAccumulator& accumulator_;
  std::vector<std::pair<TrackIndex, double>> meters_;  ///< Each with its sign.
  bool has_estimate_ = false;
};

}  // namespace jobwatt::analysis
