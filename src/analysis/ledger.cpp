#include "analysis/ledger.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace jobwatt {
namespace {

void add_to_round(Tally& tally, std::size_t round, const Amount& amount) {
  if (round >= tally.rounds.size()) tally.rounds.resize(round + 1);
  tally.rounds[round] += amount;
}

}  // namespace

void Ledger::configure(const Header& header, const Tracks& tracks) {
  model_ = EstimateModel::of(header);
  share_.configure(header, tracks);
  // A series that appears late was missing until now.
  Account fresh{.tally = {.whole = {.missing_s = duration_s_}},
                .highest = -std::numeric_limits<double>::infinity()};
  for (const double seconds : round_seconds_) fresh.tally.rounds.push_back({.missing_s = seconds});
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
}

void Ledger::enter(const Window& stretch, const Tracks& tracks, const Presence& presence) {
  // It is cut wherever another recording's count begins or ends.
  for (Instant begin = stretch.span.begin; begin < stretch.span.end;) {
    Instant end = std::min({stretch.span.end, next_edge(elsewhere_.hardware, begin),
                            next_edge(elsewhere_.work, begin)});
    for (const auto& [gpu, spans] : elsewhere_.gpus) end = std::min(end, next_edge(spans, begin));
    enter_uniform({{begin, end}, stretch.round}, tracks);
    find_peak(tracks, presence);
    begin = end;
  }
}

void Ledger::enter_uniform(const Window& stretch, const Tracks& tracks) {
  const auto [begin, end] = stretch.span;
  const bool counted = includes(elsewhere_.hardware, begin);
  if (!measured_.empty() && measured_.back().end == begin) {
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
    estimate_.slices[i] = model_.joules(node_cpu_[i], to_seconds(edges_[i + 1] - edges_[i]));
  }
  enter_slices(estimate_, stretch, counted);

  for (TrackIndex index = 0; index < accounts_.size(); ++index) {
    Account& account = accounts_[index];
    const Track& track = tracks[index];
    if (!account.gives_energy) {
      account.tally.whole += track.between(stretch.span);
      if (!track.series().is_counter) {
        account.highest = std::max(account.highest, track.highest(stretch.span));
      }
      continue;
    }
    track.slice(edges_, account.slices);
    enter_slices(account, stretch, is_counted_elsewhere(account, begin));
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
  observer_->entered(span, tracks, fresh);
}

void Ledger::find_parts(const Tracks& tracks) {
  static const Track unknown{Series{}};
  (share_.node_cpu() ? tracks[*share_.node_cpu()] : unknown).slice(edges_, node_cpu_);
  (share_.job_cpu() ? tracks[*share_.job_cpu()] : unknown).slice(edges_, job_cpu_);
  parts_.resize(node_cpu_.size());
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    parts_[i] = share_.next(node_cpu_[i], job_cpu_[i], to_seconds(edges_[i + 1] - edges_[i]));
  }
}

void Ledger::enter_slices(Account& account, const Window& stretch, bool counted_elsewhere) {
  Amount sum;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    sum += account.slices[i];
    account.tally.by_cpu_share += parts_[i] * account.slices[i].value;
  }
  account.tally.whole += sum;
  add_to_round(account.tally, stretch.round, counted_elsewhere ? Amount{} : sum);
}

void Ledger::find_peak(const Tracks& tracks, const Presence& presence) {
  const std::vector<Meter> all = meters(tracks, presence);
  const Count count = choose_meters(all, duration_s_);
  const bool estimated = count.needs_estimate && estimate(tracks) != nullptr;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const Nanos length = edges_[i + 1] - edges_[i];
    if (length < interval) continue;
    double joules = estimated ? estimate_.slices[i].value : 0;
    for (const Meter* meter : count.counted) joules += accounts_[meter->track].slices[i].value;
    peak_watts_ = std::max(peak_watts_.value_or(0), joules / to_seconds(length));
  }
}

Health Ledger::health(const Series& series, const Tally& tally) const {
  const double round_s =
      duration_s_ / static_cast<double>(std::max<std::size_t>(rounds_entered_, 1));
  if (round_s < to_seconds(series.update_period)) return Health::too_short;
  if (tally.whole.missing_s >= duration_s_ * (1 - 1e-9)) return Health::unread;
  return tally.whole.value > 0 ? Health::sound : Health::still;
}

std::vector<Meter> Ledger::meters(const Tracks& tracks, const Presence& presence) const {
  std::vector<Meter> found;
  found.reserve(meter_tracks_.size());
  for (const MeterTracks& entry : meter_tracks_) {
    const Device& device = tracks.devices()[entry.device];
    const auto through = [&](TrackIndex track) {
      const Series& series = tracks[track].series();
      return Meter{&device,
                   track,
                   &series,
                   &tally(track),
                   health(series, tally(track)),
                   presence.gpus().contains(device.name)};
    };
    Meter meter = through(entry.counter ? *entry.counter : *entry.gauge);
    if (entry.counter && entry.gauge) {
      // A counter sees all of the time and a gauge only samples it, so it has to be much better.
      const Meter gauge = through(*entry.gauge);
      const double gained_s = meter.tally->whole.missing_s - gauge.tally->whole.missing_s;
      if (gauge.is_sound() && (!meter.is_sound() || gained_s > duration_s_ / 10)) meter = gauge;
    }
    found.push_back(meter);
  }
  return found;
}

std::optional<double> Ledger::highest(TrackIndex track) const {
  const double top = accounts_[track].highest;
  return std::isfinite(top) ? std::optional(top) : std::nullopt;
}

const Tally* Ledger::estimate(const Tracks& tracks) const {
  if (!model_.enabled || !share_.node_cpu()) return nullptr;
  const bool sound = health(tracks[*share_.node_cpu()].series(), estimate_.tally) == Health::sound;
  return sound ? &estimate_.tally : nullptr;
}

}  // namespace jobwatt
