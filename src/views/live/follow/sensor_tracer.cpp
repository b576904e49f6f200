#include "views/live/follow/sensor_tracer.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace jobwatt::live {
namespace {

/// The resources of a rank's processes are a device with its number in its name.
std::optional<int> rank_of(const Series& series) {
  for (const std::string_view prefix : {"rank-", "worker-"}) {
    if (series.source == "process" && series.device.starts_with(prefix)) {
      return parse_integer<int>(series.device.substr(prefix.size()));
    }
  }
  return std::nullopt;
}

}  // namespace

bool gives_power(const Series& series) {
  return series.quantity == quantity::energy || series.quantity == quantity::power;
}

Series estimate_series(const Track& node_cpu) {
  return {.source = std::string(estimate_source),
          .device = "cpu",
          .quantity = std::string(quantity::energy),
          .period = node_cpu.series().period};
}

Line& SensorTracer::line_of(const Track& track) {
  const Series& series = track.series();
  const std::optional<int> rank = rank_of(series);
  Line& line = lines_.make(keys_.of_series(series, rank.has_value()), {rank}, gives_power(series));
  line.timeout = track.delay();
  return line;
}

void SensorTracer::catch_up(const NodeAnalysis& analysis) {
  const Tracks& tracks = analysis.tracks();
  const EstimateModel& model = analysis.accumulator().model();
  const std::optional<TrackIndex> node_cpu = analysis.accumulator().share().node_cpu();
  while (traced_.size() < tracks.size()) {
    traced_.push_back({&line_of(tracks[traced_.size()]), Instant::min()});
  }
  if (model.enabled && node_cpu && !estimate_) {
    estimate_ = &line_of(Track(estimate_series(tracks[*node_cpu])));
  }

  for (TrackIndex index = 0; index < tracks.size(); ++index) {
    const Span known = tracks[index].known();
    auto& [line, until] = traced_[index];
    until = std::max(until, known.begin);
    for (const Span slice : lines_.seconds_of({until, known.end})) {
      const Integral amount = tracks[index].between(slice);
      lines_.add(*line, slice, amount);
      if (estimate_ && index == node_cpu) {
        lines_.add(*estimate_, slice, model.joules(amount, slice.seconds()));
      }
      until = slice.end;
    }
  }
}

}  // namespace jobwatt::live
