#include "analysis/timeline_tracer.hpp"

#include <algorithm>

#include "analysis/node_books.hpp"

namespace jobwatt {
namespace {

void add_curve(Curve& sum, const Curve& more) {
  sum.resize(std::max(sum.size(), more.size()));
  for (std::size_t i = 0; i < more.size(); ++i) sum[i] += more[i];
}

/// Of other hardware over the same time, so that the sum is known for as long as all of it is.
Curve side_by_side(const std::vector<const Curve*>& curves) {
  Curve sum;
  for (const Curve* curve : curves) {
    if (sum.empty()) {
      sum = *curve;
      continue;
    }
    for (std::size_t i = 0; i < curve->size(); ++i) {
      sum[i] = {sum[i].value + (*curve)[i].value,
                std::max(sum[i].missing_s, (*curve)[i].missing_s)};
    }
  }
  return sum;
}

bool is_metering(const Series& series) {
  return series.quantity == quantity::energy || series.quantity == quantity::power;
}

}  // namespace

std::size_t TimelineTracer::first_interval_after(Instant time) const {
  const std::vector<Interval>& intervals = timeline_.intervals;
  return std::ranges::upper_bound(intervals, timeline_.on_axis(time), {}, &Interval::end) -
         intervals.begin();
}

void TimelineTracer::entered(Span span, const Tracks& tracks, const std::vector<bool>& fresh,
                             const Ledger& /*ledger*/) {
  const std::vector<Interval>& intervals = timeline_.intervals;
  const std::size_t first = first_interval_after(span.begin);
  edges_.assign({span.begin});
  for (std::size_t i = first; i < intervals.size() && edges_.back() < span.end; ++i) {
    edges_.push_back(std::min(span.end, Instant(intervals[i].end - timeline_.shift)));
  }
  tracks_.resize(tracks.size());
  for (TrackIndex index = 0; index < tracks.size(); ++index) {
    const Series& series = tracks[index].series();
    const bool wanted =
        options_.series || is_metering(series) ||
        (series.device == device_name::host && series.quantity == quantity::cpu_time);
    if (!wanted || !fresh[index]) continue;
    tracks[index].slice(edges_, slices_);
    tracks_[index].resize(intervals.size());
    for (std::size_t i = 0; i < slices_.size(); ++i) {
      tracks_[index][first + i] +=
          {slices_[i].value, slices_[i].missing_s - to_seconds(edges_[i + 1] - edges_[i])};
    }
  }
}

/// What a tick saw just outside the measured time happened within it.
void TimelineTracer::spread(double amount, Span span, std::vector<double>& curve) const {
  const std::vector<Interval>& intervals = timeline_.intervals;
  curve.resize(intervals.size());
  const Interval tick{timeline_.on_axis(span.begin), timeline_.on_axis(span.end)};
  const auto overlap_s = [&](std::size_t i) {
    return to_seconds(std::min(tick.end, intervals[i].end) -
                      std::max(tick.begin, intervals[i].begin));
  };
  const std::size_t first = first_interval_after(span.begin);
  std::size_t end = first;
  double measured_s = 0;
  while (end < intervals.size() && intervals[end].begin < tick.end) measured_s += overlap_s(end++);
  if (measured_s <= 0) {
    curve[std::max<std::size_t>(end, 1) - 1] += amount;
    return;
  }
  for (std::size_t i = first; i < end; ++i) curve[i] += amount * overlap_s(i) / measured_s;
}

/// Until `finish`, levels are changes.
void TimelineTracer::add_counter(const std::string& name, const CounterValue& before,
                                 const CounterValue& now, Span tick) {
  CounterCurve& curve = timeline_.counters[name];
  spread(
      static_cast<double>(now.whole) - static_cast<double>(before.whole) + now.real - before.real,
      tick, curve.added);
  if (now.sets == 0) return;
  curve.levels.resize(curve.added.size());
  auto& change = curve.levels[std::min(first_interval_after(now.last_at), curve.added.size() - 1)];
  change = change.value_or(0) + now.last - before.last;
}

void TimelineTracer::marked(const Marks& marks, const Presence& presence) {
  if (!options_.marks || timeline_.intervals.empty()) return;
  for (const MarkTick& tick : marks.ticks) {
    for (const ProcessMarks& news : tick.processes) {
      const auto stay = presence.stays().find(marks.processes.at(news.process).stay);
      if (stay != presence.stays().end() && stay->second.warmup) continue;
      for (const PathUse& use : news.uses) {
        if (use.path == 0) continue;
        spread(to_seconds(use.own), {tick.begin, tick.end},
               timeline_.regions[marks.paths.at(use.path).region]);
      }
      for (const CounterValue& value : news.counters) {
        CounterValue& before = counted_[{marks.source, news.process, value.thread, value.counter}];
        add_counter(marks.counters.at(value.counter).name, before, value, {tick.begin, tick.end});
        before = value;
      }
    }
  }
}

void TimelineTracer::add_meters(const NodeBooks& books) {
  Curve estimate;
  if (books.count.needs_estimate && books.ledger.estimate(books.tracks)) {
    estimate = tracks_[*books.ledger.share().node_cpu()];
    for (Amount& amount : estimate) {
      amount.value = books.ledger.model().joules({.value = amount.value}, -amount.missing_s).value;
    }
  }
  const auto sum_of = [&](const Meters& meters, bool with_estimate) {
    std::vector<const Curve*> curves;
    for (const Meter* meter : meters) {
      if (meter->is_sound()) curves.push_back(&tracks_[meter->track]);
    }
    if (with_estimate) curves.push_back(&estimate);
    return side_by_side(curves);
  };
  const Parts parts = parts_of(books.count);
  add_curve(timeline_.total, sum_of(books.count.counted, true));
  add_curve(timeline_.cpu, sum_of(parts.cpu, true));
  add_curve(timeline_.dram, sum_of(parts.dram, false));
  add_curve(timeline_.gpu, sum_of(parts.gpu, false));

  timeline_.devices.resize(node_.devices.size());
  for (std::size_t i = 0; i < node_.devices.size(); ++i) {
    const DeviceSummary& listed = node_.devices[i];
    if (listed.device.source == estimate_source) add_curve(timeline_.devices[i], estimate);
    for (const Meter& meter : books.meters) {
      if (meter.device->source == listed.device.source &&
          meter.device->name == listed.device.name && meter.claimed == listed.claimed) {
        add_curve(timeline_.devices[i], sum_of({&meter}, false));
      }
    }
  }
}

void TimelineTracer::end_recording(const NodeBooks& books) {
  tracks_.resize(books.tracks.size());
  add_meters(books);
  for (const auto& [key, stay] : books.presence.stays()) {
    if (!stay.end && timeline_.stays.contains(key)) continue;
    (timeline_.stays[key] = stay).round +=
        static_cast<int>(books.ledger.elsewhere().earlier_rounds);
  }
  for (const auto& [key, use] : books.presence.gpu_uses()) timeline_.gpu_uses[key] = use;

  for (TrackIndex index = 0; options_.series && index < tracks_.size(); ++index) {
    const Series& series = books.tracks[index].series();
    const bool is_known = std::ranges::any_of(
        tracks_[index], [](const Amount& amount) { return amount.missing_s < -1e-9; });
    if (is_metering(series) || series.quantity == quantity::epoch || !is_known) continue;
    const auto known =
        std::ranges::find(timeline_.series, series.name(),
                          [](const SeriesCurve& each) { return each.series.name(); });
    if (known == timeline_.series.end()) {
      timeline_.series.push_back({series, std::move(tracks_[index])});
    } else {
      add_curve(known->amounts, tracks_[index]);
    }
  }
  tracks_.clear();
  counted_.clear();
}

void TimelineTracer::finish() && {
  const auto count_missing = [&](Curve& curve) {
    for (std::size_t i = 0; i < curve.size(); ++i) {
      curve[i].missing_s = std::max(0.0, curve[i].missing_s + timeline_.intervals[i].seconds());
    }
  };
  for (Curve* curve : {&timeline_.total, &timeline_.cpu, &timeline_.dram, &timeline_.gpu}) {
    count_missing(*curve);
  }
  timeline_.devices.resize(node_.devices.size());
  std::ranges::for_each(timeline_.devices, count_missing);
  for (SeriesCurve& curve : timeline_.series) {
    curve.amounts.resize(timeline_.intervals.size());
    count_missing(curve.amounts);
  }
  for (auto& [name, counter] : timeline_.counters) {
    for (std::size_t i = 1; i < counter.levels.size(); ++i) {
      if (const auto before = counter.levels[i - 1]) {
        counter.levels[i] = *before + counter.levels[i].value_or(0);
      }
    }
  }
}

}  // namespace jobwatt
