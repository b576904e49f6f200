#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <vector>

#include "analysis/node_merge.hpp"
#include "analysis/node_totals.hpp"
#include "analysis/timeline.hpp"
#include "analysis/track_share.hpp"

namespace jobwatt::analysis {
namespace {

/// Of other hardware over the same time, so that the sum is known for as long as all of it is.
Curve side_by_side(const std::vector<const Curve*>& curves) {
  Curve sum;
  for (const Curve* curve : curves) {
    if (sum.empty()) {
      sum = *curve;
      continue;
    }
    if (curve->empty()) continue;
    sum.resize(std::max(sum.size(), curve->size()));
    for (std::size_t i = 0; i < sum.size(); ++i) {
      const Integral more = i < curve->size() ? (*curve)[i] : Integral();
      sum[i] = {sum[i].value + more.value, std::max(sum[i].missing_s, more.missing_s)};
    }
  }
  return sum;
}

/// Those that the share may come to need. A GPU is among them only to be taken from a wider meter.
std::vector<TrackIndex> tracks_divided_by_cpu(const Tracks& tracks,
                                              const EnergyAccumulator& accumulator) {
  using enum recording::DeviceKind;
  const bool has_wide_meter = std::ranges::any_of(
      tracks.devices(),
      [](const recording::Device& each) { return each.kind == node || each.kind == module; });
  std::vector<TrackIndex> found;
  if (const auto cpu_time = accumulator.share().node_cpu()) found.push_back(*cpu_time);
  for (const EnergyAccumulator::MeterTracks& meter : accumulator.meter_tracks()) {
    const recording::DeviceKind kind = tracks.devices()[meter.device].kind;
    if (kind == part || kind == platform || kind == other || (kind == gpu && !has_wide_meter))
      continue;
    for (const auto track : {meter.counter, meter.gauge}) {
      if (track) found.push_back(*track);
    }
  }
  return found;
}

/// Fills the intervals of a timeline from the analyses of a node's recordings.
class TimelineTracer : public AnalysisObserver {
 public:
  TimelineTracer(const NodeSummary& node, const TimelineOptions& options, NodeTimeline& timeline)
      : node_(node), options_(options), timeline_(timeline) {}

  void entered(Span span, const Tracks& tracks, const std::vector<bool>& not_yet_counted,
               const EnergyAccumulator& accumulator) override;
  void marked(const recording::Marks& marks, const ActiveExecutions& active) override;
  void end_recording(const NodeTotals& totals) override;
  bool wants_stacks() const override { return options_.stacks; }
  void sampled(Span tick, CpuActivity activity, double cpu_s) override {
    spread_over(tick);
    add_spread(activity_seconds_, activity_seconds_.curve(std::string(to_string(activity))), cpu_s);
  }
  void take_stacks(const CallTrees& trees) override { timeline_.stacks.add(trees); }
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
  void add_slices(Curve& curve, std::size_t place) const;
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
  IntervalSums activity_seconds_;
  IntervalSums counter_gains_;
  IntervalSums counter_changes_;
  IntervalSums first_sets_;

  // Of the recording being analysed. Until `finish`, a curve's `missing_s` is minus the known time,
  // so that recordings can be added.
  std::vector<Curve> tracks_;                  ///< Only over the recording's own intervals...
  std::optional<std::size_t> first_interval_;  ///< ...which begin with this one.
  Curve estimate_;
  std::vector<bool> wanted_;
  std::map<TrackIndex, PartByCpu> parts_by_cpu_;  ///< The estimate goes by the node's CPU time.
  std::map<std::string, MarkSource> mark_sources_;
  std::vector<Instant> edges_;
  Curve slices_;
  /// The intervals of the tick being added, each with its part of the tick.
  std::vector<std::pair<std::size_t, double>> tick_parts_;
};

std::size_t TimelineTracer::first_interval_after(Instant time) const {
  const std::vector<Interval>& intervals = timeline_.intervals;
  return std::ranges::upper_bound(intervals, timeline_.on_axis(time), {}, &Interval::end) -
         intervals.begin();
}

bool TimelineTracer::is_wanted(const recording::Series& series) const {
  return options_.series && !gives_energy(series) &&
         series.quantity != recording::quantity::epoch &&
         (!options_.only || options_.only->series.contains(series.name()));
}

void TimelineTracer::entered(Span span, const Tracks& tracks,
                             const std::vector<bool>& not_yet_counted,
                             const EnergyAccumulator& accumulator) {
  const std::vector<Interval>& intervals = timeline_.intervals;
  const std::size_t first = first_interval_after(span.begin);
  edges_.assign({span.begin});
  for (std::size_t i = first; i < intervals.size() && edges_.back() < span.end; ++i) {
    edges_.push_back(std::min(span.end, Instant(intervals[i].end - timeline_.shift)));
  }
  if (!first_interval_) first_interval_ = first;
  tracks_.resize(tracks.size());
  while (wanted_.size() < tracks.size()) {
    const recording::Series& series = tracks[wanted_.size()].series();
    wanted_.push_back(gives_energy(series) || is_wanted(series));
  }
  const std::size_t place = first - *first_interval_;
  if (options_.share) {
    for (const TrackIndex index : tracks_divided_by_cpu(tracks, accumulator)) {
      add_part_by_cpu(index, place, tracks, accumulator);
    }
  }
  for (TrackIndex index = 0; index < tracks.size(); ++index) {
    if (!wanted_[index] || !not_yet_counted[index]) continue;
    tracks[index].slice(edges_, slices_);
    add_slices(tracks_[index], place);
  }
  if (const auto cpu = accumulator.share().node_cpu(); cpu && not_yet_counted[*cpu]) {
    slices_.resize(edges_.size() - 1);
    for (std::size_t i = 0; i < slices_.size(); ++i)
      slices_[i] = accumulator.estimate_in({edges_[i], edges_[i + 1]}, tracks);
    add_slices(estimate_, place);
  }
}

void TimelineTracer::add_slices(Curve& curve, std::size_t place) const {
  curve.resize(std::max(curve.size(), place + slices_.size()));
  for (std::size_t i = 0; i < slices_.size(); ++i) {
    curve[place + i] +=
        {slices_[i].value, slices_[i].missing_s - to_seconds(edges_[i + 1] - edges_[i])};
  }
}

void TimelineTracer::add_part_by_cpu(TrackIndex index, std::size_t place, const Tracks& tracks,
                                     const EnergyAccumulator& accumulator) {
  const Track& track = tracks[index];
  const bool is_meter = gives_energy(track.series());
  const TrackShare::Drawn drawn = [&](Span span) {
    return (is_meter ? track.between(span) : accumulator.estimate_in(span, tracks)).value;
  };
  auto& [share, curve] = parts_by_cpu_[index];
  curve.resize(std::max(curve.size(), place + edges_.size() - 1));
  track.slice(edges_, slices_);
  for (std::size_t i = 0; i < slices_.size(); ++i) {
    const Span span{edges_[i], edges_[i + 1]};
    const Integral all = is_meter ? slices_[i] : accumulator.estimate_in(span, tracks);
    curve[place + i] += {all.value * share.part_in(span, drawn, accumulator, tracks),
                         all.missing_s - span.seconds()};
  }
}

/// What a tick saw just outside the measured time happened within it.
void TimelineTracer::spread_over(Span tick) {
  const std::vector<Interval>& intervals = timeline_.intervals;
  const Interval on_axis{timeline_.on_axis(tick.begin), timeline_.on_axis(tick.end)};
  tick_parts_.clear();
  std::size_t i = first_interval_after(tick.begin);
  double measured_s = 0;
  for (; i < intervals.size() && intervals[i].begin < on_axis.end; ++i) {
    const Interval overlap{std::max(on_axis.begin, intervals[i].begin),
                           std::min(on_axis.end, intervals[i].end)};
    tick_parts_.emplace_back(i, overlap.seconds());
    measured_s += overlap.seconds();
  }
  if (measured_s <= 0) {
    tick_parts_.assign({{std::max<std::size_t>(i, 1) - 1, 1}});
    return;
  }
  for (auto& [interval, part] : tick_parts_) part /= measured_s;
}

void TimelineTracer::add_spread(IntervalSums& sums, StepCurve& curve, double amount) const {
  if (amount == 0) return;
  for (const auto& [interval, part] : tick_parts_) sums.add(curve, interval, amount * part);
}

void TimelineTracer::add_set_value(const std::string& name, const recording::CounterValue& before,
                                   const recording::CounterValue& now) {
  const std::size_t interval =
      std::min(first_interval_after(now.last_at), timeline_.intervals.size() - 1);
  counter_changes_.add(counter_changes_.curve(name), interval, now.last - before.last);
  first_sets_.add(first_sets_.curve(name), interval, before.sets == 0 ? 1 : 0);
}

void TimelineTracer::add_process(const recording::Marks& marks, const recording::ProcessMarks& news,
                                 MarkSource& source) {
  const std::optional<CurveNames>& only = options_.only;
  for (const recording::PathUse& use : news.uses) {
    if (use.path == 0) continue;
    const auto [known, is_new] = source.regions.try_emplace(use.path);
    if (is_new) {
      const std::string& name = marks.paths.at(use.path).region;
      if (!only || only->regions.contains(name)) known->second = &region_seconds_.curve(name);
    }
    if (known->second) add_spread(region_seconds_, *known->second, to_seconds(use.own));
  }
  for (const recording::CounterValue& now : news.counters) {
    const auto [known, is_new] =
        source.counters.try_emplace({news.process, now.thread, now.counter});
    auto& [gains, before] = known->second;
    const std::string& name = marks.counters.at(now.counter).name;
    if (is_new && (!only || only->counters.contains(name))) gains = &counter_gains_.curve(name);
    if (!gains) continue;
    add_spread(counter_gains_, *gains,
               static_cast<double>(now.whole) - static_cast<double>(before.whole) + now.real -
                   before.real);
    if (now.sets > 0) add_set_value(name, before, now);
    before = now;
  }
}

void TimelineTracer::marked(const recording::Marks& marks, const ActiveExecutions& active) {
  if (!options_.marks || timeline_.intervals.empty()) return;
  MarkSource& source = mark_sources_[marks.source];
  for (const recording::MarkTick& tick : marks.ticks) {
    spread_over({tick.begin, tick.end});
    for (const recording::ProcessMarks& news : tick.processes) {
      const auto execution = active.executions().find(marks.processes.at(news.process).execution);
      if (execution == active.executions().end() || !execution->second.warmup)
        add_process(marks, news, source);
    }
  }
}

void TimelineTracer::add_curve(Curve& whole, const Curve& of_recording) const {
  if (of_recording.empty()) return;
  whole.resize(timeline_.intervals.size());
  const std::size_t first = first_interval_.value_or(0);
  for (std::size_t i = 0; i < of_recording.size(); ++i) whole[first + i] += of_recording[i];
}

void TimelineTracer::add_series(const recording::Series& series, Curve of_recording) {
  const auto is_known = [](const Integral& amount) { return amount.missing_s < -1e-9; };
  if (!is_wanted(series) || std::ranges::none_of(of_recording, is_known)) return;
  const auto [place, is_new] = series_places_.try_emplace(series.name(), timeline_.series.size());
  if (is_new) timeline_.series.push_back({series});
  add_curve(timeline_.series[place->second].amounts, of_recording);
}

void TimelineTracer::add_meters(const NodeTotals& totals) {
  const bool is_estimated =
      totals.selection.needs_estimate && totals.accumulator.estimate(totals.tracks) != nullptr;
  const Curve estimate = is_estimated ? estimate_ : Curve();
  const auto sum_of = [&](const Meters& meters, bool with_estimate) {
    std::vector<const Curve*> curves;
    for (const Meter* meter : meters) {
      if (meter->is_valid()) curves.push_back(&tracks_[meter->track]);
    }
    if (with_estimate) curves.push_back(&estimate);
    return side_by_side(curves);
  };
  const Parts parts = parts_of(totals.selection);
  add_curve(timeline_.total, sum_of(totals.selection.counted, true));
  add_curve(timeline_.cpu, sum_of(parts.cpu, true));
  add_curve(timeline_.dram, sum_of(parts.dram, false));
  add_curve(timeline_.gpu, sum_of(parts.gpu, false));

  timeline_.devices.resize(node_.devices.size());
  for (std::size_t i = 0; i < node_.devices.size(); ++i) {
    const DeviceSummary& listed = node_.devices[i];
    if (listed.device.source == estimate_source) add_curve(timeline_.devices[i], estimate);
    for (const Meter& meter : totals.meters) {
      if (is_same_device(*meter.device, listed.device) && meter.claimed == listed.claimed) {
        add_curve(timeline_.devices[i], sum_of({&meter}, false));
      }
    }
  }
}

void TimelineTracer::add_share(const NodeTotals& totals) {
  std::vector<const Curve*> added;
  std::vector<const Curve*> subtracted;
  for (const auto& [meter, by_cpu_time, is_subtracted] : totals.share.terms) {
    if (meter ? !meter->is_valid() : !totals.accumulator.estimate(totals.tracks)) continue;
    const TrackIndex track = meter ? meter->track : *totals.accumulator.share().node_cpu();
    (is_subtracted ? subtracted : added)
        .push_back(by_cpu_time ? &parts_by_cpu_[track].joules : &tracks_[track]);
  }
  Curve share = side_by_side(added);
  const Curve inside = side_by_side(subtracted);
  for (std::size_t i = 0; i < std::min(share.size(), inside.size()); ++i) {
    share[i].value = std::max(share[i].value - inside[i].value, 0.0);
  }
  add_curve(timeline_.share, share);
}

void TimelineTracer::end_recording(const NodeTotals& totals) {
  tracks_.resize(totals.tracks.size());
  add_meters(totals);
  if (options_.share) add_share(totals);
  for (const auto& [key, execution] : totals.active.executions()) {
    if (!execution.end && timeline_.executions.contains(key)) continue;
    (timeline_.executions[key] = execution).round +=
        static_cast<int>(totals.accumulator.elsewhere().earlier_rounds);
  }
  for (const auto& [key, use] : totals.active.gpu_uses()) timeline_.gpu_uses[key] = use;

  for (TrackIndex index = 0; index < tracks_.size(); ++index) {
    add_series(totals.tracks[index].series(), std::move(tracks_[index]));
  }
  tracks_.clear();
  estimate_.clear();
  first_interval_.reset();
  wanted_.clear();
  parts_by_cpu_.clear();
  mark_sources_.clear();
}

void TimelineTracer::finish() && {
  const auto count_missing = [&](Curve& curve) {
    for (std::size_t i = 0; i < curve.size(); ++i) {
      curve[i].missing_s = std::max(0.0, curve[i].missing_s + timeline_.intervals[i].seconds());
    }
  };
  for (Curve* curve :
       {&timeline_.total, &timeline_.share, &timeline_.cpu, &timeline_.dram, &timeline_.gpu}) {
    count_missing(*curve);
  }
  timeline_.devices.resize(node_.devices.size());
  std::ranges::for_each(timeline_.devices, count_missing);
  for (SeriesCurve& curve : timeline_.series) count_missing(curve.amounts);
  timeline_.regions = std::move(region_seconds_).rates(timeline_.intervals);
  timeline_.activities = std::move(activity_seconds_).rates(timeline_.intervals);
  const auto take = [&](IntervalSums::Curves curves, StepCurve CounterCurve::* member) {
    for (auto& [name, curve] : curves) timeline_.counters[name].*member = std::move(curve);
  };
  const std::size_t intervals = timeline_.intervals.size();
  take(std::move(counter_gains_).rates(timeline_.intervals), &CounterCurve::rates);
  take(std::move(counter_changes_).running_totals(intervals), &CounterCurve::levels);
  take(std::move(first_sets_).running_totals(intervals), &CounterCurve::setters);
}

std::vector<Interval> cut_into_steps(const Spans& measured, Nanos shift, Nanos step) {
  std::vector<Interval> intervals;
  for (const Span& span : measured) {
    const Nanos end = span.end.time_since_epoch() + shift;
    for (Nanos begin = span.begin.time_since_epoch() + shift; begin < end;) {
      intervals.push_back({begin, std::min(end, begin - begin % step + step)});
      begin = intervals.back().end;
    }
  }
  return intervals;
}

}  // namespace

NodeTimeline Timelines::of(std::size_t node) const {
  const NodeSummary& summary = run_.nodes[node];
  NodeTimeline timeline{.intervals = cut_into_steps(summary.measured, shifts_[node], step_),
                        .shift = shifts_[node]};
  TimelineTracer tracer(summary, options_, timeline);
  retrace_recordings(summary, tracer);
  std::move(tracer).finish();
  return timeline;
}

}  // namespace jobwatt::analysis
