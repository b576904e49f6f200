#pragma once

#include <deque>
#include <map>
#include <vector>

#include "analysis/node_analysis.hpp"
#include "views/live/follow/lines.hpp"

namespace jobwatt::views::live {

/// Copies into lines what an analysis has made of the sensors' readings, as it learns it. Each
/// meter gets a second line: its power, weighted by the job's part of the CPU time in each second.
/// The summary says how those make up the job's share.
class SensorTracer {
 public:
  SensorTracer(Keys& keys, Lines& lines) : keys_(keys), lines_(lines) {}

  /// Call it whenever the header or the tracks have changed.
  void configure(const recording::Header& header, const analysis::Tracks& tracks) {
    share_.configure(header, tracks);
  }
  /// Call it after each frame, since the analysis soon drops old readings.
  void catch_up(const analysis::NodeAnalysis& analysis, bool at_end);

 private:
  /// The job's part of the CPU time, from the end of the one before.
  struct CpuPart {
    Instant end;
    double part;
  };
  struct TracedLine {
    Line* line = nullptr;
    Instant until = Instant::min();
  };

  Line& line_of(const analysis::Track& track);
  void copy_tracks(const analysis::NodeAnalysis& analysis);
  void find_parts(const analysis::Tracks& tracks, bool at_end);
  void weigh(TracedLine& weighted, const recording::Series& series, const analysis::Track& track,
             auto&& joules_in);

  Keys& keys_;
  Lines& lines_;
  std::vector<TracedLine> traced_;  ///< By track.
  Line* estimate_ = nullptr;
  analysis::CpuShare share_;
  std::deque<CpuPart> parts_;
  std::map<analysis::TrackIndex, TracedLine> weighted_meters_;
  TracedLine weighted_estimate_;
};

}  // namespace jobwatt::views::live
