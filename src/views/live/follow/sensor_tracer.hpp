#pragma once

#include <vector>

#include "analysis/node_analysis.hpp"
#include "views/live/follow/lines.hpp"

namespace jobwatt::views::live {

bool gives_power(const recording::Series& series);
/// The estimate, as if it were a meter that is read whenever the node's CPU time is.
recording::Series estimate_series(const analysis::Track& node_cpu);

/// Copies into lines what an analysis has made of the sensors' readings, as it learns it.
class SensorTracer {
 public:
  SensorTracer(Keys& keys, Lines& lines) : keys_(keys), lines_(lines) {}

  /// After each frame, since the analysis soon forgets.
  void catch_up(const analysis::NodeAnalysis& analysis);

 private:
  struct TracedSensor {
    Line* line;
    Instant until;
  };

  Line& line_of(const analysis::Track& track);

  Keys& keys_;
  Lines& lines_;
  std::vector<TracedSensor> traced_;  ///< By track.
  Line* estimate_ = nullptr;
};

}  // namespace jobwatt::views::live
