#include "analysis/attribution/node_attribution.hpp"

#include <algorithm>
#include <bit>
#include <functional>

namespace jobwatt::analysis {
namespace {

bool uses_gpu(const recording::MarkedProcess& process, const std::string& gpu,
              const ActiveExecutions& active) {
  const auto is_of = [&](const std::string& execution) {
    const auto use = active.gpu_uses().find(execution);
    return use != active.gpu_uses().end() && use->second.devices.contains(gpu);
  };
  if (is_of(added_gpus_key)) return true;
  return process.gpus ? std::ranges::count(*process.gpus, gpu) > 0 : is_of(process.execution);
}

/// The regions' times in a tick, without any energy yet.
MeterInterval activity_of(Span tick, std::span<const ProcessActivity> activities,
                          const std::function<bool(const recording::MarkedProcess&)>& counts) {
  std::map<std::uint32_t, double> seconds;
  std::uint64_t marked_moments = 0;
  Nanos busiest{};
  for (const ProcessActivity& activity : activities) {
    if (activity.marks->uses.empty() || !counts(*activity.process)) continue;
    for (const recording::PathUse& use : activity.marks->uses)
      seconds[use.path] += to_seconds(use.own);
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

/// With a meter's joules in the measured spans.
MeterInterval with_energy(MeterInterval interval, const Track& track, const Spans& measured,
                          const std::function<Integral(Span)>& amount_in) {
  Integral sum;
  for (const Span& span : measured) {
    interval.seconds += span.seconds();
    sum += amount_in(span);
  }
  interval.joules = std::max(sum.value, 0.0);
  interval.missing_seconds = sum.missing_s;
  interval.resolution_seconds =
      to_seconds(std::max(track.series().period, track.series().update_period));
  return interval;
}

/// Runs that are added up, and have regions open at once, divide what the hardware drew equally.
double equal_part(const EnergyAccumulator& accumulator, const Spans& measured,
                  const std::string& gpu = {}) {
  const auto& concurrency = accumulator.elsewhere().concurrency;
  if (!concurrency) return 1;
  const Span span{measured.front().begin, measured.back().end};
  if (gpu.empty()) return concurrency->marking.equal_part(span);
  const auto found = concurrency->marking_on_gpu.find(gpu);
  return found == concurrency->marking_on_gpu.end() ? 1 : found->second.equal_part(span);
}

/// Adds meters' shares to the summaries of the regions.
class RegionTotals {
 public:
  using ToEnergy = std::function<Energy(const Integral&)>;
  using Part = Energy Split::*;

  RegionTotals(const RegionTree& tree, MarkSummary& summary) : summary_(summary) {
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

  /// `shares_of` gives null for a term that has no energy.
  void set_job_shares(const NodeTotals& totals,
                      const std::function<const MeterShares*(const ShareTerm&)>& shares_of) {
    const double resolution =
        share_resolution_joules(totals.share, totals.accumulator, totals.tracks);
    const auto evaluate = [&](std::size_t region, JouleShare RegionShare::* which) {
      const Energy share = totals.share.evaluate([&](const ShareTerm& term) {
        const MeterShares* shares = shares_of(term);
        if (!shares) return Energy();
        return with_margin(shares->regions[region].*which,
                           std::bind_front(&NodeTotals::energy, &totals, term.meter));
      });
      // A small region still has its part by time of the ticks in which the job computed.
      return share.joules > 1e-9 * resolution ? share : with_resolution(share, resolution);
    };
    for (std::size_t region = 0; region < regions_.size(); ++region) {
      if (!regions_[region]) continue;
      regions_[region]->own.share = evaluate(region, &RegionShare::own);
      regions_[region]->inclusive.share = evaluate(region, &RegionShare::inclusive);
    }
  }

 private:
  static Energy with_margin(const JouleShare& share, const ToEnergy& energy) {
    Energy result = energy({share.joules, share.missing_seconds});
    result.below_joules = std::min(result.below_joules + share.margin, result.joules);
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

RegionTotals::Part part_of(const Meter& meter) {
  if (meter.is_gpu() || meter.device->kind == recording::DeviceKind::gpu_slot) return &Split::gpu;
  return meter.device->kind == recording::DeviceKind::dram ? &Split::dram : &Split::cpu;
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

/// The meters that show what lies inside the counted ones.
Meters parts_inside(const MeterSelection& selection) {
  Meters parts = selection.cpus;
  if (parts.empty() || !parts.front()->device->includes_dram) {
    parts.insert(parts.end(), selection.drams.begin(), selection.drams.end());
  }
  parts.insert(parts.end(), selection.own_gpus.begin(), selection.own_gpus.end());
  std::erase_if(parts, [&](const Meter* part) {
    return !part->is_valid() || std::ranges::count(selection.counted, part) > 0;
  });
  return parts;
}

}  // namespace

void NodeAttribution::Division::add(MeterInterval interval, const Spans& measured,
                                    const TrackShare::Drawn& drawn, const Inputs& inputs) {
  double others = 0;
  for (const Span& span : measured) {
    const double part = share.part_in(span, drawn, inputs.accumulator, inputs.tracks);
    if (part < 1) others += (1 - part) * drawn(span);
  }
  const double of_job = std::max(interval.joules - others, 0.0);
  interval.joules *= equal_part(inputs.accumulator, measured);
  if (!by_cpu_time && of_job != interval.joules) by_cpu_time = whole;
  whole.add(interval, inputs.tree);
  interval.joules = of_job;
  if (by_cpu_time) by_cpu_time->add(interval, inputs.tree);
}

void NodeAttribution::add(Span tick, const Spans& measured,
                          std::span<const ProcessActivity> activities, const Inputs& inputs) {
  const Tracks& tracks = inputs.tracks;
  const EnergyAccumulator& accumulator = inputs.accumulator;
  const MeterInterval of_all = activity_of(tick, activities, [](const auto&) { return true; });
  const bool enclosed = std::ranges::any_of(tracks.devices(), [](const recording::Device& device) {
    return device.kind == recording::DeviceKind::node || !device.includes_gpus_of.empty();
  });
  const auto add_meter = [&](const recording::Device& device, TrackIndex index) {
    const Track& track = tracks[index];
    const auto amount_in = [&](Span span) { return track.between(span); };
    if (device.kind != recording::DeviceKind::gpu || enclosed) {
      meters_[index].add(
          with_energy(of_all, track, measured, amount_in), measured,
          [&](Span span) { return amount_in(span).value; }, inputs);
    }
    if (device.kind != recording::DeviceKind::gpu || !inputs.active.gpus().contains(device.name))
      return;
    const MeterInterval of_users = activity_of(tick, activities, [&](const auto& process) {
      return uses_gpu(process, device.name, inputs.active);
    });
    MeterInterval interval = with_energy(of_users, track, measured, amount_in);
    interval.joules *= equal_part(accumulator, measured, device.name);
    own_gpus_[index].add(interval, inputs.tree);
  };
  for (const EnergyAccumulator::MeterTracks& meter : accumulator.meter_tracks()) {
    const recording::Device& device = tracks.devices()[meter.device];
    if (Meter{&device}.coverage() == 0) continue;
    if (meter.counter) add_meter(device, *meter.counter);
    if (meter.gauge) add_meter(device, *meter.gauge);
  }

  if (const std::optional<TrackIndex> cpu = accumulator.share().node_cpu()) {
    const auto amount_in = [&](Span span) { return accumulator.estimate_in(span, tracks); };
    MeterInterval interval = with_energy(of_all, tracks[*cpu], measured, amount_in);
    interval.estimated = true;
    estimate_.add(interval, measured, [&](Span span) { return amount_in(span).value; }, inputs);
  }
}

const NodeAttribution::Division* NodeAttribution::division_of(const Meter* meter) const {
  if (!meter) return &estimate_;
  const auto found = meters_.find(meter->track);
  return found == meters_.end() ? nullptr : &found->second;
}

const MeterAttribution* NodeAttribution::attribution_of(const ShareTerm& term) const {
  if (term.meter && term.meter->device->kind == recording::DeviceKind::gpu && !term.by_cpu_time) {
    const auto found = own_gpus_.find(term.meter->track);
    return found == own_gpus_.end() ? nullptr : &found->second;
  }
  const Division* division = division_of(term.meter);
  if (!division) return nullptr;
  return term.by_cpu_time && division->by_cpu_time ? &*division->by_cpu_time : &division->whole;
}

void NodeAttribution::summarise(const NodeTotals& totals, const RegionTree& tree,
                                MarkSummary& summary) const {
  std::map<const MeterAttribution*, MeterShares> solved;
  const auto solve = [&](const MeterAttribution* attribution) -> const MeterShares& {
    const auto [entry, is_new] = solved.try_emplace(attribution);
    if (is_new)
      entry->second = attribution ? attribution->shares(tree) : MeterAttribution().shares(tree);
    return entry->second;
  };
  const auto whole_of = [&](const Meter* meter) -> const MeterShares& {
    return solve(attribution_of({.meter = meter, .by_cpu_time = false}));
  };
  const auto energy_of = [&](const Meter* meter) {
    return std::bind_front(&NodeTotals::energy, &totals, meter);
  };
  const auto has_energy = [&](const Meter* meter) {
    return meter ? meter->is_valid() : totals.accumulator.estimate(totals.tracks) != nullptr;
  };

  const MeterSelection& selection = totals.selection;
  RegionTotals regions(tree, summary);
  Meters counted = selection.counted;
  if (selection.needs_estimate) counted.push_back(nullptr);
  for (const Meter* meter : counted) {
    if (!has_energy(meter)) continue;
    regions.add_to_total(whole_of(meter), energy_of(meter));
    if (std::ranges::count(selection.enclosing, meter) > 0) continue;
    regions.add_to_split(whole_of(meter), energy_of(meter), meter ? part_of(*meter) : &Split::cpu);
  }
  regions.set_job_shares(totals, [&](const ShareTerm& term) {
    return has_energy(term.meter) ? &solve(attribution_of(term)) : nullptr;
  });
  if (selection.enclosing.empty()) return;

  for (const Meter* part : parts_inside(selection)) {
    regions.add_to_split(whole_of(part), energy_of(part), part_of(*part));
    const Division* of_all = division_of(part);
    if (part->device->kind != recording::DeviceKind::gpu || !of_all) continue;
    regions.move_to_users(solve(&of_all->whole), whole_of(part));
  }
  for (auto& [name, region] : summary.regions) {
    reconcile_with_parts(region.own);
    reconcile_with_parts(region.inclusive);
  }
}

}  // namespace jobwatt::analysis
