#include "views/live/follow/sensor_tracer.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace jobwatt::views::live {
namespace {

/// The resources of a rank's processes are a device with its number in its name.
std::optional<int> rank_of(const recording::Series& series) {
  for (const std::string_view prefix : {"rank-", "worker-"}) {
    if (series.source == "process" && series.device.starts_with(prefix)) {
      return parse_integer<int>(series.device.substr(prefix.size()));
    }
  }
  return std::nullopt;
}

}  // namespace

bool gives_power(const recording::Series& series) {
  return series.quantity == recording::quantity::energy ||
         series.quantity == recording::quantity::power;
}

recording::Series estimate_series(const analysis::Track& node_cpu) {
  return {.source = std::string(analysis::estimate_source),
          .device = "cpu",
          .quantity = std::string(recording::quantity::energy),
          .period = node_cpu.series().period};
}

Line& SensorTracer::line_of(const analysis::Track& track) {
  const recording::Series& series = track.series();
  const std::optional<int> rank = rank_of(series);
  Line& line = lines_.make(keys_.of_series(series, rank.has_value()), {rank}, gives_power(series));
  line.timeout = track.delay();
  return line;
}

void SensorTracer::catch_up(const analysis::NodeAnalysis& analysis) {
  const analysis::Tracks& tracks = analysis.tracks();
  const analysis::EstimateModel& model = analysis.accumulator().model();
  const std::optional<analysis::TrackIndex> node_cpu = analysis.accumulator().share().node_cpu();
  while (traced_.size() < tracks.size()) {
    traced_.push_back({&line_of(tracks[traced_.size()]), Instant::min()});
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

}  // namespace jobwatt::views::live
