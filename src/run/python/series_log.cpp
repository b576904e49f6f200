#include "run/python/series_log.hpp"

#include <algorithm>
#include <cmath>

#include "base/json.hpp"

namespace jobwatt::run::python {
namespace {

constexpr double no_time_s = 1e-9;

}  // namespace

void SeriesLog::describe(const recording::Description& description) {
  tracks_.describe(description);
  readings_.resize(tracks_.size());
  for (const auto& [id, series] : description.series) {
    if (const auto index = tracks_.find(series.source, series.device, series.quantity)) {
      indices_.try_emplace(id, *index);
    }
  }
}

void SeriesLog::add(const recording::Block& block) {
  tracks_.add(block);
  for (std::size_t column = 0; column < block.series.size(); ++column) {
    const auto index = indices_.find(block.series[column]);
    if (index == indices_.end()) continue;
    Readings& kept = readings_[index->second];
    for (std::size_t tick = 0; tick < block.times.size(); ++tick) {
      if (!kept.times.empty() && block.times[tick] <= kept.times.back()) continue;
      kept.times.push_back(block.times[tick]);
      kept.raw.push_back(block.at(tick, column));
    }
  }
}

Json SeriesLog::value_json(analysis::TrackIndex index, std::size_t reading, Instant origin) const {
  const analysis::Track& track = tracks_[index];
  const std::int64_t raw = readings_[index].raw[reading];
  if (raw == recording::no_reading) return {};
  if (!track.series().is_counter) return static_cast<double>(raw) * track.series().scale;
  return track.between({origin, readings_[index].times[reading]}).value;
}

Json SeriesLog::rate_json(analysis::TrackIndex index, std::size_t reading) const {
  if (reading == 0 || !tracks_[index].series().is_counter) return {};
  const std::vector<Instant>& times = readings_[index].times;
  const analysis::Span span{times[reading - 1], times[reading]};
  const analysis::Integral gain = tracks_[index].between(span);
  return when(gain.missing_s < no_time_s, gain.value / span.seconds());
}

Json SeriesLog::metrics_json(analysis::TrackIndex index, analysis::Span span) const {
  const analysis::Track& track = tracks_[index];
  const analysis::Integral amount = track.between(span);
  const double known_s = span.seconds() - amount.missing_s;
  const bool is_known = known_s > no_time_s;
  const Json mean = is_known ? Json(amount.value / known_s) : Json();
  Object metrics = Object().add("missing_s", amount.missing_s < no_time_s ? 0 : amount.missing_s);
  if (track.series().is_counter) {
    return std::move(metrics)
        .add("total", when(is_known, amount.value))
        .add("per_second", mean)
        .done();
  }
  // A short span may lie between two readings.
  const double peak = track.highest(span);
  return std::move(metrics).add("mean", mean).add("peak", when(std::isfinite(peak), peak)).done();
}

Json SeriesLog::sample_json(const recording::Block& block, std::size_t tick, Instant origin) const {
  Json values = Json::object();
  Json rates = Json::object();
  for (const recording::SeriesId id : block.series) {
    const auto found = indices_.find(id);
    if (found == indices_.end()) continue;
    const analysis::TrackIndex index = found->second;
    const std::vector<Instant>& times = readings_[index].times;
    const auto time = std::ranges::lower_bound(times, block.times[tick]);
    if (time == times.end() || *time != block.times[tick]) continue;
    const recording::Series& series = tracks_[index].series();
    values[series.name()] = value_json(index, time - times.begin(), origin);
    if (series.is_counter) rates[series.name()] = rate_json(index, time - times.begin());
  }
  return Object()
      .add("time_s", to_seconds(block.times[tick] - origin))
      .add("values", std::move(values))
      .add("rates", std::move(rates))
      .done();
}

Json SeriesLog::series_json(analysis::TrackIndex index, analysis::Span span) const {
  const Readings& kept = readings_[index];
  Json times = Json::array();
  Json raw = Json::array();
  Json values = Json::array();
  Json rates = Json::array();
  for (std::size_t i = 0; i < kept.times.size(); ++i) {
    times.push_back(to_seconds(kept.times[i] - span.begin));
    raw.push_back(when(kept.raw[i] != recording::no_reading, kept.raw[i]));
    values.push_back(value_json(index, i, span.begin));
    rates.push_back(rate_json(index, i));
  }
  const recording::Series& series = tracks_[index].series();
  return Object()
      .add("source", series.source)
      .add("device", series.device)
      .add("quantity", series.quantity)
      .add("unit", series.unit)
      .add("scale", series.scale)
      .add("is_counter", series.is_counter)
      .add("metrics", metrics_json(index, span))
      .add("times_s", std::move(times))
      .add("raw", std::move(raw))
      .add("values", std::move(values))
      .add("rates", std::move(rates))
      .done();
}

}  // namespace jobwatt::run::python
