#include "analysis/node_energy.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include <fmt/format.h>

#include "base/units.hpp"

namespace jobwatt {
namespace {

bool holds(const Meters& meters, const Meter& meter) {
  return std::ranges::find(meters, &meter) != meters.end();
}

/// Sums one view of the tallies, such as a round or the job's part, over meters.
class Adder {
 public:
  using View = std::function<Amount(const Tally&)>;

  Adder(const NodeBooks& books, double seconds, View view)
      : books_(books), seconds_(seconds), view_(std::move(view)) {}

  Energy of(const Meter& meter) const {
    if (!meter.is_sound()) return nothing();
    return unless_void(books_.energy(&meter, view_(*meter.tally)));
  }

  Energy of(const Meters& meters) const {
    Energy sum;
    for (const Meter* meter : meters) sum.add_hardware(of(*meter));
    return sum;
  }

  Energy estimate() const {
    const Tally* tally = books_.ledger.estimate(books_.tracks);
    return tally ? unless_void(books_.ledger.model().energy(view_(*tally))) : Energy{};
  }

  Energy total() const {
    Energy sum = of(books_.count.counted);
    if (books_.count.needs_estimate) sum.add_hardware(estimate());
    return sum.available() ? sum : nothing();
  }

 private:
  Energy nothing() const { return {.missing_s = seconds_}; }
  /// With all its time missing or counted elsewhere, a meter has not measured zero joules.
  Energy unless_void(const Energy& energy) const {
    return energy.joules == 0 && energy.missing_s >= seconds_ * (1 - 1e-9) ? nothing() : energy;
  }

  const NodeBooks& books_;
  double seconds_;
  View view_;
};

/// `all` views the hardware's energy, and `by_cpu` the job's part of the same by CPU time.
Energy job_share(const NodeBooks& books, const Adder& all, const Adder& by_cpu) {
  const Energy share = books.share.evaluate([&](const ShareTerm& term) {
    const Adder& adder = term.by_cpu_time ? by_cpu : all;
    return term.meter ? adder.of(*term.meter) : adder.estimate();
  });
  if (!share.available()) return all.total();
  return with_resolution(share, share_resolution_joules(books.share, books.ledger, books.tracks));
}

RoundSummary summarise_round(const NodeBooks& books, std::size_t round) {
  const double seconds = books.ledger.round_seconds()[round];
  const auto in_round = [&](const Tally& tally) {
    return round < tally.rounds.size() ? tally.rounds[round] : RoundTally{};
  };
  const Adder all(books, seconds, [&](const Tally& tally) { return in_round(tally).fresh; });
  const Adder by_cpu(books, seconds, [&](const Tally& tally) {
    return Amount{in_round(tally).by_cpu_share, in_round(tally).fresh.missing_s};
  });
  return {seconds, all.total(), job_share(books, all, by_cpu)};
}

/// `meter` is null for the estimate.
DeviceSummary with_share_factors(DeviceSummary device, const Meter* meter, const NodeBooks& books) {
  for (const ShareTerm& term : books.share.terms) {
    if (term.meter != meter || (meter && !meter->is_sound())) continue;
    (term.by_cpu_time ? device.share_by_cpu : device.share_whole) += term.is_subtracted ? -1 : 1;
  }
  return device;
}

Split split_total(const NodeBooks& books, const Adder& all, NodeSummary& summary) {
  const Count& count = books.count;
  const Parts meters = parts_of(count);
  Split split{.cpu = count.needs_estimate ? all.estimate() : all.of(meters.cpu),
              .dram = all.of(meters.dram),
              .gpu = all.of(meters.gpu)};
  if (count.enclosing.empty()) return split;
  const double parts = split.cpu.joules + split.dram.joules + split.gpu.joules;
  const double rest = summary.energy.joules - parts;
  if (parts > 0 && rest >= 0) {
    split.other = {.joules = rest, .missing_s = summary.energy.missing_s, .measured = true};
  } else if (-rest > 0.02 * summary.energy.joules + summary.energy.above_joules +
                         split.cpu.below_joules + split.gpu.below_joules) {
    summary.warnings.push_back(
        {"parts-exceed-whole",
         fmt::format("the parts' meters add up to {}, more than the {} of the meter around them",
                     format_si(parts, "J"), format_si(summary.energy.joules, "J"))});
  }
  return split;
}

}  // namespace

void summarise_energy(const NodeBooks& books, NodeSummary& summary) {
  const std::vector<double>& round_seconds = books.ledger.round_seconds();
  const double seconds = std::reduce(round_seconds.begin(), round_seconds.end());
  const Adder all(books, seconds, &Tally::fresh);
  const Adder by_cpu(books, seconds, [](const Tally& tally) {
    return Amount{tally.by_cpu_share(), tally.fresh().missing_s};
  });

  summary.energy = all.total();
  // Its time may all be counted elsewhere, and its share of that time is still its own.
  summary.share = job_share(books, all, by_cpu);
  summary.share_rule = books.ledger.share().rule();
  summary.share_history = books.ledger.share_history().slices();
  summary.split = split_total(books, all, summary);
  if (summary.energy.available() && seconds > 0) {
    summary.peak_watts =
        std::max(books.ledger.peak_watts(books.count).value_or(0), summary.energy.joules / seconds);
  }

  for (std::size_t round = 0; round < round_seconds.size(); ++round) {
    summary.rounds.push_back(summarise_round(books, round));
  }

  for (const Meter& meter : books.meters) {
    const DeviceSummary device{.device = *meter.device,
                               .counted = meter.is_sound() && holds(books.count.counted, meter),
                               .claimed = meter.claimed,
                               .integrated = !meter.series->is_counter,
                               .energy = all.of(meter)};
    summary.devices.push_back(with_share_factors(device, &meter, books));
    if (meter.claimed && meter.verdict.health != Health::unread) {
      summary.gpus_read += books.presence.gpus().at(meter.device->name);
    }
  }
  if (const Energy estimate = all.estimate(); books.count.needs_estimate && estimate.available()) {
    const DeviceSummary device{.device = {.source = std::string(estimate_source),
                                          .name = "cpu",
                                          .kind = DeviceKind::cpu,
                                          .model = summary.header.node.cpu_model},
                               .counted = true,
                               .energy = estimate};
    summary.devices.push_back(with_share_factors(device, nullptr, books));
  }
}

}  // namespace jobwatt
