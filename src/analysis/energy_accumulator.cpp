#include "analysis/energy_accumulator.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace jobwatt::analysis {
namespace {

RoundSums& round_of(SeriesSums& sums, std::size_t round) {
  if (round >= sums.rounds.size()) sums.rounds.resize(round + 1);
  return sums.rounds[round];
}

std::vector<TrackIndex> counted_tracks(const MeterSelection& selection) {
  std::vector<TrackIndex> tracks;
  for (const Meter* meter : selection.counted) {
    if (meter->is_valid()) tracks.push_back(meter->track);
  }
  return tracks;
}

bool may_stand_by(const EnergyAccumulator::MeterTracks& meter, recording::DeviceKind kind) {
  return kind == recording::DeviceKind::node && meter.has_siblings;
}

}  // namespace

void EnergyAccumulator::configure(const recording::Header& header, const Tracks& tracks) {
  model_ = EstimateModel::of(header);
  share_.configure(header, tracks);
  // A series that appears late was missing until now.
  TrackState late{.sums = {.whole = {.missing_s = duration_s_}}};
  for (const double seconds : round_seconds_) {
    late.sums.rounds.push_back({.not_yet_counted = {.missing_s = seconds}});
  }
  states_.resize(tracks.size(), late);

  meter_tracks_.clear();
  for (std::size_t index = 0; index < tracks.devices().size(); ++index) {
    const recording::Device& device = tracks.devices()[index];
    const MeterTracks found{index,
                            tracks.find(device.source, device.name, recording::quantity::energy),
                            tracks.find(device.source, device.name, recording::quantity::power)};
    for (const auto track : {found.counter, found.gauge}) {
      if (!track) continue;
      states_[*track].gives_energy = true;
      if (device.kind == recording::DeviceKind::gpu) states_[*track].gpu = device.name;
    }
    if (found.counter || found.gauge) meter_tracks_.push_back(found);
  }
  for (MeterTracks& meter : meter_tracks_) {
    meter.has_siblings = std::ranges::any_of(meter_tracks_, [&](const MeterTracks& other) {
      return &other != &meter &&
             is_same_family(tracks.devices()[other.device], tracks.devices()[meter.device]);
    });
  }
}

void EnergyAccumulator::enter(const Window& stretch, const Tracks& tracks,
                              const ActiveExecutions& active) {
  // It is cut wherever another recording's count begins or ends.
  for (Instant begin = stretch.span.begin; begin < stretch.span.end;) {
    Instant end = std::min({stretch.span.end, next_edge(elsewhere_.hardware, begin),
                            next_edge(elsewhere_.work, begin)});
    for (const auto& [gpu, spans] : elsewhere_.gpus) end = std::min(end, next_edge(spans, begin));
    enter_uniform({{begin, end}, stretch.round}, tracks);
    check_intervals(tracks, meters(tracks, active));
    const std::vector<Meter> checked = meters(tracks, active);
    const MeterSelection selection = choose_meters(checked, duration_s_);
    find_peak(tracks, selection);
    if (!observer_) {  // an observer has the summary already
      extend_share_history(selection);
      idle_.enter(edges_, share_.job_cpu() ? job_cpu_ : node_cpu_, tracks, active);
    }
    begin = end;
  }
}

void EnergyAccumulator::forget_before(Instant time) {
  std::erase_if(shared_intervals_,
                [&](const SharedInterval& each) { return each.span.end <= time; });
}

void EnergyAccumulator::enter_uniform(const Window& stretch, const Tracks& tracks) {
  const auto [begin, end] = stretch.span;
  const bool counted = includes(elsewhere_.hardware, begin);
  const bool continues = !measured_.empty() && measured_.back().end == begin;
  if (continues) {
    measured_.back().end = end;
  } else {
    measured_.push_back(stretch.span);
  }
  duration_s_ += stretch.span.seconds();
  if (stretch.round >= round_seconds_.size()) {
    round_seconds_.resize(stretch.round + 1);
    ++rounds_entered_;
  }
  if (!counted) round_seconds_[stretch.round] += stretch.span.seconds();

  // Only a gap of days makes the intervals longer.
  const Nanos step = std::max(interval, (end - begin) / 100'000);
  edges_.assign({begin});
  while (end - edges_.back() > step) edges_.push_back(edges_.back() + step);
  edges_.push_back(end);
  find_parts(tracks);
  if (includes(elsewhere_.work, begin)) std::ranges::fill(parts_, 0);

  estimate_.slices.resize(parts_.size());
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    estimate_.slices[i] = model_.joules(node_cpu_[i], seconds_of_slice(i));
  }
  enter_slices(estimate_, stretch, counted);

  for (TrackIndex index = 0; index < states_.size(); ++index) {
    TrackState& state = states_[index];
    const Track& track = tracks[index];
    if (!state.gives_energy) {
      RoundSums& round = round_of(state.sums, stretch.round);
      const Integral amount = track.between(stretch.span);
      state.sums.whole += amount;
      round.not_yet_counted += amount;
      if (!track.series().is_counter) {
        round.highest = std::max(round.highest, track.highest(stretch.span));
      }
      continue;
    }
    track.slice(edges_, state.slices);
    enter_slices(state, stretch, is_counted_elsewhere(state, begin));
    enter_margins(state, track, stretch.span, continues);
  }
  if (observer_) notify_observer(stretch.span, tracks);
}

bool EnergyAccumulator::is_counted_elsewhere(const TrackState& state, Instant time) const {
  if (state.gpu.empty()) return includes(elsewhere_.hardware, time);
  const auto gpu = elsewhere_.gpus.find(state.gpu);
  return gpu != elsewhere_.gpus.end() && includes(gpu->second, time);
}

void EnergyAccumulator::notify_observer(Span span, const Tracks& tracks) const {
  std::vector<bool> not_yet_counted(states_.size());
  for (TrackIndex index = 0; index < states_.size(); ++index) {
    not_yet_counted[index] = tracks[index].series().device == recording::device_name::job
                                 ? !includes(elsewhere_.work, span.begin)
                                 : !is_counted_elsewhere(states_[index], span.begin);
  }
  observer_->entered(span, tracks, not_yet_counted, *this);
}

void EnergyAccumulator::find_parts(const Tracks& tracks) {
  static const Track unknown{recording::Series{}};
  (share_.node_cpu() ? tracks[*share_.node_cpu()] : unknown).slice(edges_, node_cpu_);
  (share_.job_cpu() ? tracks[*share_.job_cpu()] : unknown).slice(edges_, job_cpu_);
  parts_.resize(node_cpu_.size());
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const Span span{edges_[i], edges_[i + 1]};
    const auto& concurrency = elsewhere_.concurrency;
    parts_[i] = share_.next(node_cpu_[i], job_cpu_[i], span.seconds(),
                            concurrency ? concurrency->jobs.equal_part(span) : 1);
    shared_intervals_.push_back(
        {span, parts_[i], model_.watts_per_busy_thread(node_cpu_[i], span.seconds())});
  }
}

void EnergyAccumulator::enter_slices(TrackState& state, const Window& stretch,
                                     bool counted_elsewhere) {
  RoundSums& round = round_of(state.sums, stretch.round);
  Integral sum;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    sum += state.slices[i];
    round.by_cpu_share += parts_[i] * state.slices[i].value;
  }
  state.sums.whole += sum;
  if (!counted_elsewhere) round.not_yet_counted += sum;
}

void EnergyAccumulator::enter_margins(TrackState& state, const Track& track, Span span,
                                      bool continues) {
  SeriesSums& sums = state.sums;
  if (!track.series().is_counter) return sums.levels.add(track.levels_around(span));
  sums.taken_back = track.faults().taken_back;
  // The energy is the total at the end less that at the begin, so that margin changes sides.
  const Margin at_begin = track.margin_at(span.begin);
  const Margin before = std::exchange(state.at_end, track.margin_at(span.end));
  sums.steps.below += state.at_end.below + (continues ? -before.below : at_begin.above);
  sums.steps.above += state.at_end.above + (continues ? -before.above : at_begin.below);
}

void EnergyAccumulator::check_intervals(const Tracks& tracks, std::span<const Meter> all) {
  const MeterSelection selection = choose_meters(all, duration_s_);
  for (const MeterTracks& meter : meter_tracks_) {
    const recording::Device& device = tracks.devices()[meter.device];
    const bool is_wide =
        device.kind == recording::DeviceKind::node || device.kind == recording::DeviceKind::module;
    const bool is_only_one = is_wide && !meter.has_siblings;
    std::vector<TrackIndex> parts;
    if (device.kind == recording::DeviceKind::node || is_only_one) {
      for (const Meter* part : meters_inside(device, selection)) parts.push_back(part->track);
    }
    check_shortfall(meter, device.kind, std::span(parts).first(is_only_one ? parts.size() : 0),
                    tracks);
    if (!meter.gauge) continue;
    // A gauge is compared with its device's counter, or else against what lies inside it.
    if (meter.counter) parts = {*meter.counter};
    check_freeze(
        meter, device.kind, parts,
        parts.empty() && is_wide && selection.cpus.empty() && selection.modules.size() < 2);
  }
}

void EnergyAccumulator::check_freeze(const MeterTracks& meter, recording::DeviceKind kind,
                                     std::span<const TrackIndex> references, bool by_estimate) {
  // The estimate is only good for a factor of two.
  const double of_estimate = by_estimate ? 0.5 : 0;
  TrackState& state = states_[*meter.gauge];
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    Integral load{of_estimate * estimate_.slices[i].value,
                  of_estimate * estimate_.slices[i].missing_s};
    for (const TrackIndex reference : references) load += states_[reference].slices[i];
    const double seconds = seconds_of_slice(i);
    // A reference that shows less than is possible has failed itself.
    const double least = least_watts(kind) * seconds;
    const bool stands_by = may_stand_by(meter, kind) && state.slices[i].value < 0.1 * load.value;
    if (load.value < least || stands_by) load.missing_s = seconds;
    state.freeze_check.add(state.slices[i], load, seconds);
  }
  state.sums.freeze = state.freeze_check.longest();
}

void EnergyAccumulator::check_shortfall(const MeterTracks& meter, recording::DeviceKind kind,
                                        std::span<const TrackIndex> parts, const Tracks& tracks) {
  const double least = may_stand_by(meter, kind) ? 0 : least_watts(kind);
  for (const auto track : {meter.counter, meter.gauge}) {
    if (!track) continue;
    TrackState& state = states_[*track];
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const double seconds = seconds_of_slice(i);
      double parts_joules = 0;
      for (const TrackIndex part : parts) parts_joules += states_[part].slices[i].value;
      // A GPU may be switched off, unless its gauge shows that it is on.
      const bool is_on = kind != recording::DeviceKind::gpu ||
                         (meter.gauge && states_[*meter.gauge].slices[i].value >= least * seconds);
      state.shortfall_check.add(tracks[*track].series(), state.slices[i], is_on ? least : 0,
                                parts_joules, seconds);
    }
    state.sums.shortfall = state.shortfall_check.total();
  }
}

void EnergyAccumulator::find_peak(const Tracks& tracks, const MeterSelection& selection) {
  const bool estimated = selection.needs_estimate && estimate(tracks) != nullptr;
  const std::vector<TrackIndex> counted = counted_tracks(selection);
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const Nanos length = edges_[i + 1] - edges_[i];
    if (length < interval) continue;
    double joules = estimated ? estimate_.slices[i].value : 0;
    for (const TrackIndex track : counted) joules += states_[track].slices[i].value;
    double& peak = peak_watts_[counted];
    peak = std::max(peak, joules / to_seconds(length));
  }
}

void EnergyAccumulator::extend_share_history(const MeterSelection& selection) {
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const auto joules_of = [&](const Meters& meters) {
      double sum = 0;
      for (const Meter* meter : meters) sum += states_[meter->track].slices[i].value;
      return sum;
    };
    const double all =
        joules_of(selection.counted) + (selection.needs_estimate ? estimate_.slices[i].value : 0);
    const double of_gpus = joules_of(selection.own_gpus);
    share_history_.add(
        {{edges_[i], edges_[i + 1]}, parts_[i], parts_[i], std::max(all - of_gpus, 0.0), of_gpus});
  }
}

std::optional<double> EnergyAccumulator::peak_watts(const MeterSelection& selection) const {
  const auto found = peak_watts_.find(counted_tracks(selection));
  return found == peak_watts_.end() ? std::nullopt : std::optional(found->second);
}

MeasuredTime EnergyAccumulator::measured_time() const {
  const double busy_s = share_.node_cpu() ? sums(*share_.node_cpu()).whole.value : 0;
  return {duration_s_, rounds_entered_, measured_.size(),
          duration_s_ > 0 ? busy_s / duration_s_ : 0};
}

std::vector<Meter> EnergyAccumulator::meters(const Tracks& tracks,
                                             const ActiveExecutions& active) const {
  std::vector<DeviceSeries> devices;
  devices.reserve(meter_tracks_.size());
  for (const MeterTracks& entry : meter_tracks_) {
    const recording::Device& device = tracks.devices()[entry.device];
    const auto through = [&](std::optional<TrackIndex> track) -> std::optional<Meter> {
      if (!track) return std::nullopt;
      return Meter{&device,
                   *track,
                   &tracks[*track].series(),
                   &sums(*track),
                   active.gpus().contains(device.name),
                   may_stand_by(entry, device.kind),
                   model_.enabled && model_.curve.covers_node};
    };
    devices.push_back({through(entry.counter), through(entry.gauge)});
  }
  return check_meters(devices, measured_time());
}

std::optional<double> EnergyAccumulator::highest(TrackIndex track) const {
  const std::vector<RoundSums>& rounds = sums(track).rounds;
  if (rounds.empty()) return std::nullopt;
  const double level = std::ranges::max(rounds, {}, &RoundSums::highest).highest;
  return std::isfinite(level) ? std::optional(level) : std::nullopt;
}

Integral EnergyAccumulator::estimate_in(Span span, const Tracks& tracks) const {
  const Track& cpu = tracks[share_.node_cpu().value()];
  Integral sum;
  auto each = std::ranges::upper_bound(shared_intervals_, span.begin, {},
                                       [](const SharedInterval& one) { return one.span.end; });
  for (; each != shared_intervals_.end() && each->span.begin < span.end; ++each) {
    const Span piece{std::max(span.begin, each->span.begin), std::min(span.end, each->span.end)};
    sum += model_.joules(cpu.between(piece), piece.seconds(), each->watts_per_busy_thread);
  }
  return sum;
}

const SeriesSums* EnergyAccumulator::estimate(const Tracks& tracks) const {
  if (!model_.enabled || !share_.node_cpu()) return nullptr;
  const MeterStatus status =
      basic_status(tracks[*share_.node_cpu()].series(), estimate_.sums, measured_time());
  return status == MeterStatus::valid ? &estimate_.sums : nullptr;
}

}  // namespace jobwatt::analysis
