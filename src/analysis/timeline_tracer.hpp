#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "analysis/analysis_observer.hpp"
#include "analysis/timeline.hpp"
#include "analysis/track_share.hpp"

namespace jobwatt::analysis {

/// Fills the intervals of a timeline from the analyses of a node's recordings.
class TimelineTracer : public AnalysisObserver {
 public:
  TimelineTracer(const NodeSummary& node, const TimelineOptions& options, NodeTimeline& timeline)
      : node_(node), options_(options), timeline_(timeline) {}

  void entered(Span span, const Tracks& tracks, const std::vector<bool>& not_yet_counted,
               const EnergyAccumulator& accumulator) override;
  void marked(const recording::Marks& marks, const ActiveExecutions& active) override;
  void end_recording(const NodeTotals& totals) override;
  void finish() &&;

 private:
  struct ThreadCounter {
    StepCurve* gains = nullptr;
    recording::CounterValue last;
  };
  /// The curves behind one source's numbers; null for those that are not wanted.
  struct MarkSource {
    std::map<std::uint32_t, StepCurve*> regions;
    /// By process, thread and counter.
    std::map<std::array<std::uint32_t, 3>, ThreadCounter> counters;
  };
  /// The job's part, by CPU time, of a meter's energy or of the estimate.
  struct PartByCpu {
    TrackShare share;
    Curve joules;
  };

  std::size_t first_interval_after(Instant time) const;
  bool is_wanted(const recording::Series& series) const;
  void add_part_by_cpu(TrackIndex index, std::size_t place, const Tracks& tracks,
                       const EnergyAccumulator& accumulator);
  void spread_over(Span tick);
  void add_spread(IntervalSums& sums, StepCurve& curve, double amount) const;
  void add_set_value(const std::string& name, const recording::CounterValue& before,
                     const recording::CounterValue& now);
  void add_process(const recording::Marks& marks, const recording::ProcessMarks& news,
                   MarkSource& source);
  void add_curve(Curve& whole, const Curve& of_recording) const;
  void add_meters(const NodeTotals& totals);
  void add_share(const NodeTotals& totals);
  void add_series(const recording::Series& series, Curve of_recording);

  const NodeSummary& node_;
  const TimelineOptions& options_;
  NodeTimeline& timeline_;
  std::map<std::string, std::size_t> series_places_;  ///< In the timeline, by name.
  IntervalSums region_seconds_;
  IntervalSums counter_gains_;
  IntervalSums counter_changes_;
  IntervalSums first_sets_;

  // Of the recording being analysed. Until `finish`, a curve's `missing_s` is minus the known time,
  // so that recordings can be added.
  std::vector<Curve> tracks_;                  ///< Only over the recording's own intervals...
  std::optional<std::size_t> first_interval_;  ///< ...which begin with this one.
  std::vector<bool> wanted_;
  std::map<TrackIndex, PartByCpu> parts_by_cpu_;  ///< The estimate goes by the node's CPU time.
  std::map<std::string, MarkSource> mark_sources_;
  std::vector<Instant> edges_;
  Curve slices_;
  /// The intervals of the tick being added, each with its part of the tick.
  std::vector<std::pair<std::size_t, double>> tick_parts_;
};

}  // namespace jobwatt::analysis
