#include "views/live/follow/sensor_tracer.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace jobwatt::views::live {
namespace {

// A meter that reports later than this many seconds gets the oldest part that is left.
constexpr std::size_t most_parts_kept = 64;

/// The resources of a rank's processes are a device with its number in its name.
std::optional<int> rank_of(const recording::Series& series) {
  for (const std::string_view prefix : {"rank-", "worker-"}) {
    if (series.source == "process" && series.device.starts_with(prefix)) {
      return parse_integer<int>(series.device.substr(prefix.size()));
    }
  }
  return std::nullopt;
}

/// The estimate, as if it were a meter that is read whenever the node's CPU time is.
recording::Series estimate_series(const analysis::Track& node_cpu) {
  return {.source = std::string(analysis::estimate_source),
          .device = "cpu",
          .quantity = std::string(recording::quantity::energy),
          .period = node_cpu.series().period};
}

}  // namespace

Line& SensorTracer::line_of(const analysis::Track& track) {
  const recording::Series& series = track.series();
  const std::optional<int> rank = rank_of(series);
  Line& line = lines_.make(keys_.of_series(series, rank.has_value()), {rank},
                           analysis::gives_energy(series));
  line.timeout = track.delay();
  return line;
}

void SensorTracer::copy_tracks(const analysis::NodeAnalysis& analysis) {
  const analysis::Tracks& tracks = analysis.tracks();
  const analysis::EstimateModel& model = analysis.accumulator().model();
  const std::optional<analysis::TrackIndex> node_cpu = analysis.accumulator().share().node_cpu();
  while (traced_.size() < tracks.size()) {
    traced_.push_back({&line_of(tracks[traced_.size()])});
  }
  if (model.enabled && node_cpu && !estimate_) {
    estimate_ = &line_of(analysis::Track(estimate_series(tracks[*node_cpu])));
  }

  for (analysis::TrackIndex index = 0; index < tracks.size(); ++index) {
    const analysis::Span known = tracks[index].known();
    auto& [line, until] = traced_[index];
    until = std::max(until, known.begin);
    for (const analysis::Span slice : lines_.seconds_of({until, known.end})) {
      const analysis::Integral amount = tracks[index].between(slice);
      lines_.add(*line, slice, amount);
      if (estimate_ && index == node_cpu) {
        lines_.add(*estimate_, slice, model.joules(amount, slice.seconds()));
      }
      until = slice.end;
    }
  }
}

void SensorTracer::find_parts(const analysis::Tracks& tracks, bool at_end) {
  const auto extent = lines_.extent();
  if (!extent) return;
  const Instant latest = lines_.instant(extent->second);
  Instant until = latest;
  for (const auto cpu : {share_.node_cpu(), share_.job_cpu()}) {
    if (!cpu || at_end) continue;
    until = std::min(until, std::max(tracks[*cpu].known().end, latest - tracks[*cpu].delay()));
  }
  // A second that has only begun would show how CPU time is rounded.
  if (!at_end) until -= lines_.wall(until).time_since_epoch() % 1s;

  const Instant from = parts_.empty() ? lines_.instant(extent->first) : parts_.back().end;
  for (const analysis::Span second : lines_.seconds_of({from, until})) {
    const auto cpu_time = [&](std::optional<analysis::TrackIndex> track) {
      return track ? tracks[*track].between(second)
                   : analysis::Integral{.missing_s = second.seconds()};
    };
    parts_.push_back({second.end, share_.next(cpu_time(share_.node_cpu()),
                                              cpu_time(share_.job_cpu()), second.seconds())});
  }
}

void SensorTracer::weigh(TracedLine& weighted, const recording::Series& series,
                         const analysis::Track& track, auto&& joules_in) {
  if (!weighted.line) {
    weighted.line = &lines_.make(keys_.weighted_by_cpu(series), {}, false);
    weighted.line->timeout = track.delay() + 2s;
  }
  const analysis::Span known = track.known();
  Instant& until = weighted.until = std::max(weighted.until, known.begin);
  for (auto next = std::ranges::upper_bound(parts_, until, {}, &CpuPart::end);
       next != parts_.end() && until < known.end; ++next) {
    const analysis::Span slice{until, std::min(next->end, known.end)};
    analysis::Integral amount = joules_in(slice);
    amount.value *= next->part;
    lines_.add(*weighted.line, slice, amount);
    until = slice.end;
  }
}

void SensorTracer::catch_up(const analysis::NodeAnalysis& analysis, bool at_end) {
  const analysis::Tracks& tracks = analysis.tracks();
  copy_tracks(analysis);
  find_parts(tracks, at_end);
  for (analysis::TrackIndex index = 0; index < tracks.size(); ++index) {
    const analysis::Track& track = tracks[index];
    if (!analysis::gives_energy(track.series())) continue;
    weigh(weighted_meters_[index], track.series(), track,
          [&](analysis::Span slice) { return track.between(slice); });
  }
  if (const analysis::EstimateModel& model = analysis.accumulator().model();
      model.enabled && share_.node_cpu()) {
    const analysis::Track& cpu = tracks[*share_.node_cpu()];
    weigh(weighted_estimate_, estimate_series(cpu), cpu,
          [&](analysis::Span slice) { return model.joules(cpu.between(slice), slice.seconds()); });
  }
  while (parts_.size() > most_parts_kept) parts_.pop_front();
}

}  // namespace jobwatt::views::live
