#include "views/live/follow/share_tracer.hpp"

#include <algorithm>

#include "views/live/follow/sensor_tracer.hpp"

namespace jobwatt::views::live {
namespace {

// A meter that reports later than this many seconds gets the oldest part that is left.
constexpr std::size_t most_parts_kept = 64;

}  // namespace

void ShareTracer::find_parts(const analysis::Tracks& tracks, bool at_end) {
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

void ShareTracer::weigh(WeightedLine& weighted, const recording::Series& series,
                        const analysis::Track& track, auto&& joules_in) {
  if (!weighted.line) {
    weighted.line = &lines_.make(keys_.weighted_by_cpu(series), {}, false);
    weighted.line->timeout = track.delay() + 2s;
  }
  const analysis::Span known = track.known();
  Instant& until = weighted.until = std::max(weighted.until, known.begin);
  for (auto next = std::ranges::upper_bound(parts_, until, {}, &Part::end);
       next != parts_.end() && until < known.end; ++next) {
    const analysis::Span slice{until, std::min(next->end, known.end)};
    analysis::Integral amount = joules_in(slice);
    amount.value *= next->part;
    lines_.add(*weighted.line, slice, amount);
    until = slice.end;
  }
}

void ShareTracer::catch_up(const analysis::NodeAnalysis& analysis, bool at_end) {
  const analysis::Tracks& tracks = analysis.tracks();
  find_parts(tracks, at_end);
  for (analysis::TrackIndex index = 0; index < tracks.size(); ++index) {
    const analysis::Track& track = tracks[index];
    if (!gives_power(track.series())) continue;
    weigh(meters_[index], track.series(), track,
          [&](analysis::Span slice) { return track.between(slice); });
  }
  if (const analysis::EstimateModel& model = analysis.accumulator().model();
      model.enabled && share_.node_cpu()) {
    const analysis::Track& cpu = tracks[*share_.node_cpu()];
    weigh(estimate_, estimate_series(cpu), cpu,
          [&](analysis::Span slice) { return model.joules(cpu.between(slice), slice.seconds()); });
  }
  while (parts_.size() > most_parts_kept) parts_.pop_front();
}

}  // namespace jobwatt::views::live
