#include "analysis/ledger.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace jobwatt {
namespace {

RoundTally& round_of(Tally& tally, std::size_t round) {
  if (round >= tally.rounds.size()) tally.rounds.resize(round + 1);
  return tally.rounds[round];
}

std::vector<TrackIndex> counted_tracks(const Count& count) {
  std::vector<TrackIndex> tracks;
  for (const Meter* meter : count.counted) {
    if (meter->is_sound()) tracks.push_back(meter->track);
  }
  return tracks;
}

bool may_stand_by(const Ledger::MeterTracks& meter, DeviceKind kind) {
  return kind == DeviceKind::node && meter.has_siblings;
}

std::optional<double> if_finite(double value) {
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

}  // namespace

void Ledger::configure(const Header& header, const Tracks& tracks) {
  model_ = EstimateModel::of(header);
  share_.configure(header, tracks);
  // A series that appears late was missing until now.
  Account fresh{.tally = {.whole = {.missing_s = duration_s_}}};
  for (const double seconds : round_seconds_) {
    fresh.tally.rounds.push_back({.fresh = {.missing_s = seconds}});
  }
  accounts_.resize(tracks.size(), fresh);

  meter_tracks_.clear();
  for (std::size_t index = 0; index < tracks.devices().size(); ++index) {
    const Device& device = tracks.devices()[index];
    const MeterTracks found{index, tracks.find(device.source, device.name, quantity::energy),
                            tracks.find(device.source, device.name, quantity::power)};
    for (const auto track : {found.counter, found.gauge}) {
      if (!track) continue;
      accounts_[*track].gives_energy = true;
      if (device.kind == DeviceKind::gpu) accounts_[*track].gpu = device.name;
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

void Ledger::enter(const Window& stretch, const Tracks& tracks, const Presence& presence) {
  // It is cut wherever another recording's count begins or ends.
  for (Instant begin = stretch.span.begin; begin < stretch.span.end;) {
    Instant end = std::min({stretch.span.end, next_edge(elsewhere_.hardware, begin),
                            next_edge(elsewhere_.work, begin)});
    for (const auto& [gpu, spans] : elsewhere_.gpus) end = std::min(end, next_edge(spans, begin));
    enter_uniform({{begin, end}, stretch.round}, tracks);
    check_intervals(tracks, meters(tracks, presence));
    const std::vector<Meter> checked = meters(tracks, presence);
    const Count count = choose_meters(checked, duration_s_);
    find_peak(tracks, count);
    if (!observer_) extend_share_history(count);  // an observer has the summary already
    begin = end;
  }
}

void Ledger::forget_before(Instant time) {
  std::erase_if(shared_intervals_,
                [&](const SharedInterval& each) { return each.span.end <= time; });
}

void Ledger::enter_uniform(const Window& stretch, const Tracks& tracks) {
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

  for (TrackIndex index = 0; index < accounts_.size(); ++index) {
    Account& account = accounts_[index];
    const Track& track = tracks[index];
    if (!account.gives_energy) {
      RoundTally& round = round_of(account.tally, stretch.round);
      const Amount amount = track.between(stretch.span);
      account.tally.whole += amount;
      round.fresh += amount;
      if (!track.series().is_counter) {
        round.highest = std::max(round.highest, track.highest(stretch.span));
      }
      continue;
    }
    track.slice(edges_, account.slices);
    enter_slices(account, stretch, is_counted_elsewhere(account, begin));
    enter_margins(account, track, stretch.span, continues);
  }
  if (observer_) show(stretch.span, tracks);
}

bool Ledger::is_counted_elsewhere(const Account& account, Instant time) const {
  if (account.gpu.empty()) return includes(elsewhere_.hardware, time);
  const auto gpu = elsewhere_.gpus.find(account.gpu);
  return gpu != elsewhere_.gpus.end() && includes(gpu->second, time);
}

void Ledger::show(Span span, const Tracks& tracks) const {
  std::vector<bool> fresh(accounts_.size());
  for (TrackIndex index = 0; index < accounts_.size(); ++index) {
    fresh[index] = tracks[index].series().device == device_name::job
                       ? !includes(elsewhere_.work, span.begin)
                       : !is_counted_elsewhere(accounts_[index], span.begin);
  }
  observer_->entered(span, tracks, fresh, *this);
}

void Ledger::find_parts(const Tracks& tracks) {
  static const Track unknown{Series{}};
  (share_.node_cpu() ? tracks[*share_.node_cpu()] : unknown).slice(edges_, node_cpu_);
  (share_.job_cpu() ? tracks[*share_.job_cpu()] : unknown).slice(edges_, job_cpu_);
  parts_.resize(node_cpu_.size());
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const Span span{edges_[i], edges_[i + 1]};
    const auto& concurrency = elsewhere_.concurrency;
    parts_[i] = share_.next(node_cpu_[i], job_cpu_[i], span.seconds(),
                            concurrency ? concurrency->jobs.equal_part(span) : 1);
    shared_intervals_.push_back({span, parts_[i]});
  }
}

void Ledger::enter_slices(Account& account, const Window& stretch, bool counted_elsewhere) {
  RoundTally& round = round_of(account.tally, stretch.round);
  Amount sum;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    sum += account.slices[i];
    round.by_cpu_share += parts_[i] * account.slices[i].value;
  }
  account.tally.whole += sum;
  if (!counted_elsewhere) round.fresh += sum;
}

void Ledger::enter_margins(Account& account, const Track& track, Span span, bool continues) {
  Tally& tally = account.tally;
  if (!track.series().is_counter) return tally.levels.add(track.levels_around(span));
  tally.taken_back = track.faults().taken_back;
  // The energy is the total at the end less that at the begin, whose margin therefore turns round.
  const Margin at_begin = track.margin_at(span.begin);
  const Margin before = std::exchange(account.at_end, track.margin_at(span.end));
  tally.steps.below += account.at_end.below + (continues ? -before.below : at_begin.above);
  tally.steps.above += account.at_end.above + (continues ? -before.above : at_begin.below);
}

void Ledger::check_intervals(const Tracks& tracks, std::span<const Meter> all) {
  const Count count = choose_meters(all, duration_s_);
  for (const MeterTracks& meter : meter_tracks_) {
    const Device& device = tracks.devices()[meter.device];
    const bool is_wide = device.kind == DeviceKind::node || device.kind == DeviceKind::module;
    const bool is_only_one = is_wide && !meter.has_siblings;
    std::vector<TrackIndex> parts;
    if (device.kind == DeviceKind::node || is_only_one) {
      for (const Meter* part : meters_inside(device, count)) parts.push_back(part->track);
    }
    check_shortfall(meter, device.kind, std::span(parts).first(is_only_one ? parts.size() : 0),
                    tracks);
    if (!meter.gauge) continue;
    // A gauge is held against its device's counter, or else against what lies inside it.
    if (meter.counter) parts = {*meter.counter};
    check_freeze(meter, device.kind, parts,
                 parts.empty() && is_wide && count.cpus.empty() && count.modules.size() < 2);
  }
}

void Ledger::check_freeze(const MeterTracks& meter, DeviceKind kind,
                          std::span<const TrackIndex> witnesses, bool by_estimate) {
  // The estimate is only good for a factor of two.
  const double of_estimate = by_estimate ? 0.5 : 0;
  Account& account = accounts_[*meter.gauge];
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    Amount load{of_estimate * estimate_.slices[i].value,
                of_estimate * estimate_.slices[i].missing_s};
    for (const TrackIndex witness : witnesses) load += accounts_[witness].slices[i];
    const double seconds = seconds_of_slice(i);
    // A witness that shows less than is possible has failed itself.
    const double least = least_watts(kind) * seconds;
    const bool stands_by = may_stand_by(meter, kind) && account.slices[i].value < 0.1 * load.value;
    if (load.value < least || stands_by) load.missing_s = seconds;
    account.freeze_check.add(account.slices[i], load, seconds);
  }
  account.tally.freeze = account.freeze_check.longest();
}

void Ledger::check_shortfall(const MeterTracks& meter, DeviceKind kind,
                             std::span<const TrackIndex> parts, const Tracks& tracks) {
  const double least = may_stand_by(meter, kind) ? 0 : least_watts(kind);
  for (const auto track : {meter.counter, meter.gauge}) {
    if (!track) continue;
    Account& account = accounts_[*track];
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const double seconds = seconds_of_slice(i);
      double parts_joules = 0;
      for (const TrackIndex part : parts) parts_joules += accounts_[part].slices[i].value;
      // A GPU may be switched off, unless its gauge shows that it is on.
      const bool is_on =
          kind != DeviceKind::gpu ||
          (meter.gauge && accounts_[*meter.gauge].slices[i].value >= least * seconds);
      account.shortfall_check.add(tracks[*track].series(), account.slices[i], is_on ? least : 0,
                                  parts_joules, seconds);
    }
    account.tally.shortfall = account.shortfall_check.total();
  }
}

void Ledger::find_peak(const Tracks& tracks, const Count& count) {
  const bool estimated = count.needs_estimate && estimate(tracks) != nullptr;
  const std::vector<TrackIndex> counted = counted_tracks(count);
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const Nanos length = edges_[i + 1] - edges_[i];
    if (length < interval) continue;
    double joules = estimated ? estimate_.slices[i].value : 0;
    for (const TrackIndex track : counted) joules += accounts_[track].slices[i].value;
    double& peak = peak_watts_[counted];
    peak = std::max(peak, joules / to_seconds(length));
  }
}

void Ledger::extend_share_history(const Count& count) {
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const auto joules_of = [&](const Meters& meters) {
      double sum = 0;
      for (const Meter* meter : meters) sum += accounts_[meter->track].slices[i].value;
      return sum;
    };
    const double all =
        joules_of(count.counted) + (count.needs_estimate ? estimate_.slices[i].value : 0);
    const double of_gpus = joules_of(count.own_gpus);
    share_history_.add(
        {{edges_[i], edges_[i + 1]}, parts_[i], parts_[i], std::max(all - of_gpus, 0.0), of_gpus});
  }
}

std::optional<double> Ledger::peak_watts(const Count& count) const {
  const auto found = peak_watts_.find(counted_tracks(count));
  return found == peak_watts_.end() ? std::nullopt : std::optional(found->second);
}

MeasuredTime Ledger::measured_time() const {
  const double busy_s = share_.node_cpu() ? tally(*share_.node_cpu()).whole.value : 0;
  return {duration_s_, rounds_entered_, measured_.size(),
          duration_s_ > 0 ? busy_s / duration_s_ : 0};
}

std::vector<Meter> Ledger::meters(const Tracks& tracks, const Presence& presence) const {
  std::vector<DeviceSeries> devices;
  devices.reserve(meter_tracks_.size());
  for (const MeterTracks& entry : meter_tracks_) {
    const Device& device = tracks.devices()[entry.device];
    const auto through = [&](std::optional<TrackIndex> track) -> std::optional<Meter> {
      if (!track) return std::nullopt;
      return Meter{&device,
                   *track,
                   &tracks[*track].series(),
                   &tally(*track),
                   presence.gpus().contains(device.name),
                   may_stand_by(entry, device.kind)};
    };
    devices.push_back({through(entry.counter), through(entry.gauge)});
  }
  return check_meters(devices, measured_time());
}

std::optional<double> Ledger::highest(TrackIndex track) const {
  const std::vector<RoundTally>& rounds = tally(track).rounds;
  if (rounds.empty()) return std::nullopt;
  return if_finite(std::ranges::max(rounds, {}, &RoundTally::highest).highest);
}

std::optional<double> Ledger::highest(TrackIndex track, std::size_t round) const {
  const std::vector<RoundTally>& rounds = tally(track).rounds;
  return round < rounds.size() ? if_finite(rounds[round].highest) : std::nullopt;
}

const Tally* Ledger::estimate(const Tracks& tracks) const {
  if (!model_.enabled || !share_.node_cpu()) return nullptr;
  const Health health =
      basic_health(tracks[*share_.node_cpu()].series(), estimate_.tally, measured_time());
  return health == Health::sound ? &estimate_.tally : nullptr;
}

}  // namespace jobwatt
