#pragma once

#include <optional>
#include <string_view>

#include "analysis/tracks.hpp"

namespace jobwatt::analysis {

/// Decides, interval by interval, which part of the shared hardware's energy is the job's.
class CpuShare {
 public:
  /// Looks again for the series that it needs.
  void configure(const recording::Header& header, const Tracks& tracks);

  std::optional<TrackIndex> node_cpu() const { return node_cpu_; }
  std::optional<TrackIndex> job_cpu() const { return job_cpu_; }

  /// From 0 to 1, given the CPU seconds of the node and of the job in the next interval.
  /// `equal_part` is one over the number of jobs that are being added up and were on the node then.
  double next(const Integral& node, const Integral& job, double seconds, double equal_part = 1);

  /// "cpu-time", "allocated-cpus" or "whole-node".
  std::string_view rule() const;
  /// Whether other work ran on the node, or the scheduler was free to put some there.
  bool node_is_shared() const { return saw_others_ || allocated_part_ < 1; }
  /// Whether any interval was divided by CPU time.
  bool saw_others() const { return saw_others_; }

 private:
  std::optional<TrackIndex> node_cpu_;
  std::optional<TrackIndex> job_cpu_;
  double allocated_part_ = 1;
  std::optional<double> last_part_;
  bool waits_for_steps_ = false;  ///< The job's CPU time is unknown unless a step is announced.
  bool saw_others_ = false;
  bool is_alone_ = true;  ///< In the last interval.
};

}  // namespace jobwatt::analysis
