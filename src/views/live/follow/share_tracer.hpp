#pragma once

#include <deque>
#include <map>

#include "analysis/node_analysis.hpp"
#include "views/live/follow/lines.hpp"

namespace jobwatt::views::live {

/// Gives each meter a second line: its power, weighted by the job's part of the CPU time in each
/// second. The job's share is made up of those as the summary says.
class ShareTracer {
 public:
  ShareTracer(Keys& keys, Lines& lines) : keys_(keys), lines_(lines) {}

  /// After every change to either.
  void configure(const recording::Header& header, const analysis::Tracks& tracks) {
    share_.configure(header, tracks);
  }
  /// After each frame, since the analysis soon forgets.
  void catch_up(const analysis::NodeAnalysis& analysis, bool at_end);

 private:
  /// It holds from the end of the one before.
  struct Part {
    Instant end;
    double part;
  };
  struct WeightedLine {
    Line* line = nullptr;
    Instant until = Instant::min();
  };

  void find_parts(const analysis::Tracks& tracks, bool at_end);
  void weigh(WeightedLine& weighted, const recording::Series& series, const analysis::Track& track,
             auto&& joules_in);

  Keys& keys_;
  Lines& lines_;
  analysis::CpuShare share_;
  std::deque<Part> parts_;
  std::map<analysis::TrackIndex, WeightedLine> meters_;
  WeightedLine estimate_;
};

}  // namespace jobwatt::views::live
