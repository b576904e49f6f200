#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/analysis_observer.hpp"
#include "analysis/timeline.hpp"

namespace jobwatt {

/// Fills the intervals of a timeline from the analyses of a node's recordings.
class TimelineTracer : public AnalysisObserver {
 public:
  TimelineTracer(const NodeSummary& node, const TimelineOptions& options, NodeTimeline& timeline)
      : node_(node), options_(options), timeline_(timeline) {}

  void entered(Span span, const Tracks& tracks, const std::vector<bool>& fresh,
               const Ledger& ledger) override;
  void marked(const Marks& marks, const Presence& presence) override;
  void end_recording(const NodeBooks& books) override;
  void finish() &&;

 private:
  /// Source, process, thread and counter.
  using ThreadCounter = std::tuple<std::string, std::uint32_t, std::uint32_t, std::uint32_t>;

  std::size_t first_interval_after(Instant time) const;
  void spread(double amount, Span span, std::vector<double>& curve) const;
  void add_counter(const std::string& name, const CounterValue& before, const CounterValue& now,
                   Span tick);
  void add_meters(const NodeBooks& books);

  const NodeSummary& node_;
  const TimelineOptions& options_;
  NodeTimeline& timeline_;

  // Of the recording being analysed. Until `finish`, a curve's `missing_s` is minus the known time,
  // so that recordings can be added.
  std::vector<Curve> tracks_;
  std::map<ThreadCounter, CounterValue> counted_;
  std::vector<Instant> edges_;
  Curve slices_;
};

}  // namespace jobwatt
