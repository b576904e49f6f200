#include "analysis/regions/node_attribution.hpp"

#include <algorithm>
#include <bit>
#include <functional>

namespace jobwatt {
namespace {

bool uses_gpu(const MarkedProcess& process, const std::string& gpu, const Presence& presence) {
  if (process.gpus) return std::ranges::count(*process.gpus, gpu) > 0;
  const auto use = presence.gpu_uses().find(process.stay);
  return use != presence.gpu_uses().end() && use->second.devices.contains(gpu);
}

/// The regions' times in a tick, without any energy yet.
MeterInterval activity_of(Span tick, std::span<const ProcessActivity> activities,
                          const std::function<bool(const MarkedProcess&)>& counts) {
  std::map<std::uint32_t, double> seconds;
  std::uint64_t marked_moments = 0;
  Nanos busiest{};
  for (const ProcessActivity& activity : activities) {
    if (activity.marks->uses.empty() || !counts(*activity.process)) continue;
    for (const PathUse& use : activity.marks->uses) seconds[use.path] += to_seconds(use.own);
    marked_moments |= ~activity.marks->unmarked_moments;
    busiest = std::max(busiest, activity.marks->busiest);
  }
  // The moments are only a sample. The busiest thread and the sum of all bound the truth.
  MeterInterval interval{
      .marked_seconds =
          std::max(to_seconds(busiest), tick.seconds() * std::popcount(marked_moments) / 64)};
  for (const auto& [path, own] : seconds) {
    if (own > 0) interval.times.push_back({path, own});
  }
  return interval;
}

/// A track over the measured spans. What another recording of the node has counted is missing here.
MeterInterval with_energy(MeterInterval interval, const Track& track, const Spans& measured,
                          const Spans& elsewhere,
                          const std::function<Amount(const Amount&, double)>& to_joules = {}) {
  Amount sum;
  for (const Span& span : measured) {
    interval.seconds += span.seconds();
    for (Span piece{span.begin, span.begin}; piece.end < span.end; piece.begin = piece.end) {
      piece.end = std::min(span.end, next_edge(elsewhere, piece.begin));
      const Amount amount = includes(elsewhere, piece.begin) ? Amount{.missing_s = piece.seconds()}
                                                             : track.between(piece);
      sum += to_joules ? to_joules(amount, piece.seconds()) : amount;
    }
  }
  interval.joules = std::max(sum.value, 0.0);
  interval.missing_seconds = sum.missing_s;
  interval.resolution_seconds =
      to_seconds(std::max(track.series().period, track.series().update_period));
  return interval;
}

/// Adds meters' shares to the summaries of the regions.
class RegionBooks {
 public:
  using ToEnergy = std::function<Energy(const Amount&)>;
  using Part = Energy Split::*;

  RegionBooks(const RegionTree& tree, MarkSummary& summary) : summary_(summary) {
    regions_.push_back(nullptr);
    for (std::size_t region = 1; region < tree.regions(); ++region) {
      const auto found = summary.regions.find(tree.name(region));
      regions_.push_back(found == summary.regions.end() ? nullptr : &found->second);
    }
  }

  void add_to_total(const MeterShares& shares, const ToEnergy& energy) {
    summary_.unmarked_margin_joules += shares.regions[0].own.margin;
    each(shares, [&](RegionSummary& region, const RegionShare& share) {
      region.own.energy.add_hardware(with_margin(share.own, energy));
      region.inclusive.energy.add_hardware(with_margin(share.inclusive, energy));
      if (shares.idle_watts) region.idle.add_hardware(energy({share.idle_joules}));
      if (share.obstacle) region.unfitted_joules[*share.obstacle] += share.own.joules;
      for (std::size_t method = 0; method < share.joules_by.size(); ++method) {
        if (share.joules_by[method] <= 0) continue;
        region.joules_by[static_cast<Attribution>(method)] += share.joules_by[method];
      }
    });
  }

  void add_to_split(const MeterShares& shares, const ToEnergy& energy, Part part) {
    each(shares, [&](RegionSummary& region, const RegionShare& share) {
      (region.own.split.*part).add_hardware(with_margin(share.own, energy));
      (region.inclusive.split.*part).add_hardware(with_margin(share.inclusive, energy));
    });
  }

  /// Moves a GPU's joules, which are in the total already, to the processes that use it.
  void move_to_users(const MeterShares& of_all, const MeterShares& of_users) {
    each(of_users, [&](RegionSummary& region, const RegionShare& share) {
      const RegionShare& before = of_all.regions[&share - of_users.regions.data()];
      region.own.energy.joules += share.own.joules - before.own.joules;
      region.inclusive.energy.joules += share.inclusive.joules - before.inclusive.joules;
    });
  }

 private:
  static Energy with_margin(const JouleShare& share, const ToEnergy& energy) {
    Energy result = energy({share.joules, share.missing_seconds});
    result.below_joules += std::min(share.margin, share.joules);
    result.above_joules += share.margin;
    return result;
  }

  void each(const MeterShares& shares,
            const std::function<void(RegionSummary&, const RegionShare&)>& visit) {
    for (std::size_t region = 0; region < regions_.size(); ++region) {
      if (regions_[region]) visit(*regions_[region], shares.regions[region]);
    }
  }

  MarkSummary& summary_;
  std::vector<RegionSummary*> regions_;
};

RegionBooks::Part part_of(const Meter& meter) {
  if (meter.is_gpu() || meter.device->kind == DeviceKind::gpu_slot) return &Split::gpu;
  return meter.device->kind == DeviceKind::dram ? &Split::dram : &Split::cpu;
}

/// Under a meter of the whole node the parts come from other meters, which need not agree with it.
void reconcile_with_parts(RegionFigures& figures) {
  Split& split = figures.split;
  Energy& whole = figures.energy;
  whole.joules = std::max(whole.joules, 0.0);
  whole.below_joules = std::min(whole.below_joules, whole.joules);
  const double rest = whole.joules - split.cpu.joules - split.dram.joules - split.gpu.joules;
  if (rest < 0 || !(split.cpu.available() || split.dram.available() || split.gpu.available()))
    return;
  split.other = {.joules = rest, .missing_s = whole.missing_s, .measured = true};
}

void keep_within(const Energy& total, MarkSummary& summary) {
  double sum = 0;
  for (const auto& [name, region] : summary.regions) sum += region.own.energy.joules;
  if (sum <= total.joules) return;
  for (auto& [name, region] : summary.regions) {
    region.own.energy = region.own.energy.scaled(total.joules / sum);
    region.inclusive.energy = region.inclusive.energy.scaled(total.joules / sum);
  }
}

}  // namespace

void NodeAttribution::add(Span tick, const Spans& measured,
                          std::span<const ProcessActivity> activities, const Inputs& inputs) {
  const auto& [tracks, presence, ledger, tree] = inputs;
  const MeterInterval of_all = activity_of(tick, activities, [](const auto&) { return true; });
  const AlreadyCounted& elsewhere = ledger.elsewhere();
  const bool enclosed = std::ranges::any_of(tracks.devices(), [](const Device& device) {
    return device.kind == DeviceKind::node || !device.includes_gpus_of.empty();
  });

  for (const Ledger::MeterTracks& meter : ledger.meter_tracks()) {
    const Device& device = tracks.devices()[meter.device];
    if (device.kind == DeviceKind::other || device.kind == DeviceKind::part ||
        device.kind == DeviceKind::platform) {
      continue;
    }
    for (const std::optional<TrackIndex> index : {meter.counter, meter.gauge}) {
      if (!index) continue;
      const Track& track = tracks[*index];
      if (device.kind != DeviceKind::gpu) {
        meters_[*index].add(with_energy(of_all, track, measured, elsewhere.hardware), tree);
      } else if (presence.gpus().contains(device.name)) {
        const auto found = elsewhere.gpus.find(device.name);
        const Spans counted = found == elsewhere.gpus.end() ? Spans() : found->second;
        const MeterInterval of_users = activity_of(tick, activities, [&](const auto& process) {
          return uses_gpu(process, device.name, inputs.presence);
        });
        meters_[*index].add(with_energy(of_users, track, measured, counted), tree);
        if (enclosed)
          enclosed_gpus_[*index].add(with_energy(of_all, track, measured, counted), tree);
      }
    }
  }
  if (const std::optional<TrackIndex> cpu = ledger.share().node_cpu()) {
    MeterInterval interval = with_energy(of_all, tracks[*cpu], measured, elsewhere.hardware,
                                         std::bind_front(&EstimateModel::joules, &ledger.model()));
    interval.estimated = true;
    estimate_.add(interval, tree);
  }
}

void NodeAttribution::summarise(const NodeBooks& books, const Energy& total, const RegionTree& tree,
                                MarkSummary& summary) const {
  if (!total.available()) return;
  const auto shares_in = [&](const std::map<TrackIndex, MeterAttribution>& all,
                             const Meter& meter) {
    const auto found = all.find(meter.track);
    return found == all.end() ? MeterAttribution().shares(tree) : found->second.shares(tree);
  };
  const Count& count = books.count;
  RegionBooks regions(tree, summary);
  for (const Meter* meter : count.counted) {
    if (!meter->is_sound()) continue;
    const MeterShares shares = shares_in(meters_, *meter);
    const auto energy = std::bind_front(&Meter::energy, meter);
    regions.add_to_total(shares, energy);
    if (std::ranges::count(count.enclosing, meter) == 0) {
      regions.add_to_split(shares, energy, part_of(*meter));
    }
  }
  if (count.needs_estimate && books.ledger.estimate(books.tracks)) {
    const MeterShares shares = estimate_.shares(tree);
    const auto energy = std::bind_front(&EstimateModel::energy, &books.ledger.model());
    regions.add_to_total(shares, energy);
    regions.add_to_split(shares, energy, &Split::cpu);
  }

  if (!count.enclosing.empty()) {
    Meters parts = count.cpus;
    if (parts.empty() || !parts.front()->device->includes_dram) {
      parts.insert(parts.end(), count.drams.begin(), count.drams.end());
    }
    parts.insert(parts.end(), count.own_gpus.begin(), count.own_gpus.end());
    for (const Meter* part : parts) {
      if (!part->is_sound() || std::ranges::count(count.counted, part) > 0) continue;
      const MeterShares shares = shares_in(meters_, *part);
      regions.add_to_split(shares, std::bind_front(&Meter::energy, part), part_of(*part));
      if (part->device->kind != DeviceKind::gpu) continue;
      regions.move_to_users(shares_in(enclosed_gpus_, *part), shares);
    }
    for (auto& [name, region] : summary.regions) {
      reconcile_with_parts(region.own);
      reconcile_with_parts(region.inclusive);
    }
  }
  keep_within(total, summary);
}

}  // namespace jobwatt
