#include <algorithm>
#include <functional>
#include <numeric>

#include <fmt/format.h>

#include "analysis/codecarbon_runs.hpp"
#include "analysis/node_totals.hpp"
#include "base/units.hpp"

namespace jobwatt::analysis {
namespace {

/// Sums one view of the sums, such as a round or the job's part, over meters.
class EnergySum {
 public:
  using View = std::function<Integral(const SeriesSums&)>;

  EnergySum(const NodeTotals& totals, double seconds, View view)
      : totals_(totals), seconds_(seconds), view_(std::move(view)) {}

  Energy of(const Meter& meter) const {
    if (!meter.is_valid()) return nothing();
    return unless_all_missing(totals_.energy(&meter, view_(*meter.sums)));
  }

  Energy of(const Meters& meters) const {
    Energy sum;
    for (const Meter* meter : meters) sum.add_hardware(of(*meter));
    return sum;
  }

  Energy estimate() const {
    const SeriesSums* sums = totals_.accumulator.estimate(totals_.tracks);
    return sums ? unless_all_missing(totals_.accumulator.model().energy(view_(*sums))) : Energy{};
  }

  Energy total() const {
    Energy sum = of(totals_.selection.counted);
    if (totals_.selection.needs_estimate) sum.add_hardware(estimate());
    return sum.available() ? sum : nothing();
  }

 private:
  Energy nothing() const { return {.missing_s = seconds_}; }
  /// With all its time missing or counted elsewhere, a meter has not measured zero joules.
  Energy unless_all_missing(const Energy& energy) const {
    return energy.joules == 0 && energy.missing_s >= seconds_ * (1 - 1e-9) ? nothing() : energy;
  }

  const NodeTotals& totals_;
  double seconds_;
  View view_;
};

/// `all` views the hardware's energy, and `by_cpu` the job's part of the same by CPU time.
Energy job_share(const NodeTotals& totals, const EnergySum& all, const EnergySum& by_cpu) {
  const Energy share = totals.share.evaluate([&](const ShareTerm& term) {
    const EnergySum& sum = term.by_cpu_time ? by_cpu : all;
    return term.meter ? sum.of(*term.meter) : sum.estimate();
  });
  if (!share.available()) return all.total();
  return with_resolution(share,
                         share_resolution_joules(totals.share, totals.accumulator, totals.tracks));
}

RoundSummary summarise_round(const NodeTotals& totals, std::size_t round) {
  const double seconds = totals.accumulator.round_seconds()[round];
  const EnergySum all(totals, seconds,
                      [&](const SeriesSums& sums) { return sums.in_round(round).not_yet_counted; });
  const EnergySum by_cpu(totals, seconds, [&](const SeriesSums& sums) {
    return Integral{sums.in_round(round).by_cpu_share,
                    sums.in_round(round).not_yet_counted.missing_s};
  });
  return {seconds, all.total(), job_share(totals, all, by_cpu)};
}

/// `meter` is null for the estimate.
DeviceSummary with_share_factors(DeviceSummary device, const Meter* meter,
                                 const NodeTotals& totals) {
  for (const ShareTerm& term : totals.share.terms) {
    if (term.meter != meter || (meter && !meter->is_valid())) continue;
    (term.by_cpu_time ? device.share_by_cpu : device.share_whole) += term.is_subtracted ? -1 : 1;
  }
  return device;
}

Split split_total(const NodeTotals& totals, const EnergySum& all, NodeSummary& summary) {
  const MeterSelection& selection = totals.selection;
  const Parts meters = parts_of(selection);
  Split split{.cpu = selection.needs_estimate ? all.estimate() : all.of(meters.cpu),
              .dram = all.of(meters.dram),
              .gpu = all.of(meters.gpu)};
  if (selection.enclosing.empty()) return split;
  const double parts = split.cpu.joules + split.dram.joules + split.gpu.joules;
  const double rest = summary.energy.joules - parts;
  if (parts > 0 && rest >= 0) {
    split.other = {.joules = rest, .missing_s = summary.energy.missing_s, .measured = true};
  } else if (-rest > 0.02 * summary.energy.joules + summary.energy.above_joules +
                         split.cpu.below_joules + split.gpu.below_joules) {
    summary.warnings.push_back(
        {"parts-exceed-whole"_warning,
         fmt::format("the parts' meters add up to {}, more than the {} of the meter around them",
                     format_si(parts, "J"), format_si(summary.energy.joules, "J"))});
  }
  return split;
}

}  // namespace

void summarise_energy(const NodeTotals& totals, NodeSummary& summary) {
  const std::vector<double>& round_seconds = totals.accumulator.round_seconds();
  const double seconds = std::reduce(round_seconds.begin(), round_seconds.end());
  const EnergySum all(totals, seconds, &SeriesSums::not_yet_counted);
  const EnergySum by_cpu(totals, seconds, [](const SeriesSums& sums) {
    return Integral{sums.by_cpu_share(), sums.not_yet_counted().missing_s};
  });

  summary.energy = all.total();
  // Its time may all be counted elsewhere, and its share of that time is still its own.
  summary.share = job_share(totals, all, by_cpu);
  summary.profile.gpu_share = ShareFormula{totals.share.terms}.evaluate([&](const ShareTerm& term) {
    return !term.by_cpu_time && term.meter->is_gpu() ? all.of(*term.meter) : Energy();
  });
  summary.share_rule = totals.accumulator.share().rule();
  summary.share_history = totals.accumulator.share_history().slices();
  summary.split = split_total(totals, all, summary);
  if (summary.energy.available() && seconds > 0 && !is_from_codecarbon(summary.header)) {
    summary.peak_watts = std::max(totals.accumulator.peak_watts(totals.selection).value_or(0),
                                  summary.energy.joules / seconds);
  }

  for (std::size_t round = 0; round < round_seconds.size(); ++round) {
    summary.rounds.push_back(summarise_round(totals, round));
  }

  for (const Meter& meter : totals.meters) {
    const DeviceSummary device{
        .device = *meter.device,
        .counted = meter.is_valid() && std::ranges::count(totals.selection.counted, &meter) > 0,
        .claimed = meter.claimed,
        .integrated = !meter.series->is_counter,
        .energy = all.of(meter)};
    summary.devices.push_back(with_share_factors(device, &meter, totals));
    if (meter.claimed && meter.verdict.status != MeterStatus::unread) {
      summary.gpus_read += totals.active.gpus().at(meter.device->name);
    }
  }
  if (const Energy estimate = all.estimate();
      totals.selection.needs_estimate && estimate.available()) {
    const DeviceSummary device{.device = {.source = std::string(estimate_source),
                                          .name = "cpu",
                                          .kind = recording::DeviceKind::cpu,
                                          .model = summary.header.node.cpu_model},
                               .counted = true,
                               .energy = estimate};
    summary.devices.push_back(with_share_factors(device, nullptr, totals));
  }
}

}  // namespace jobwatt::analysis
