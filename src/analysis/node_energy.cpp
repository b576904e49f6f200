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
    const Amount amount = view_(*meter.tally);
    // An estimate that was exported and imported again is read like a meter.
    return unless_void(meter.device->source == estimate_source
                           ? books_.ledger.model().energy(amount)
                           : meter.energy(amount));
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

/// Shared hardware by CPU time and the job's own GPUs in full.
Energy share_of(const Meters& meters, const Adder& all, const Adder& by_cpu) {
  Energy share;
  for (const Meter* meter : meters) {
    const bool own = meter->is_gpu() && meter->claimed;
    // An APU that the job does not hold is another job's GPU, unless the job holds none.
    const bool foreign = meter->is_gpu() && !own && std::ranges::any_of(meters, [](const Meter* m) {
                           return m->device->kind == DeviceKind::module && m->claimed;
                         });
    if (!foreign) share.add_hardware((own ? all : by_cpu).of(*meter));
  }
  return share;
}

Energy job_share(const NodeBooks& books, const NodeInfo& node, const Adder& all,
                 const Adder& by_cpu) {
  const Count& count = books.count;
  if (count.enclosing.empty()) {
    Energy share = share_of(count.counted, all, by_cpu);
    if (count.needs_estimate) share.add_hardware(by_cpu.estimate());
    return share;
  }

  // The meter has GPUs inside, and those are never split by CPU time.
  const Meters inside = enclosed_gpus(count);
  const bool all_read = !count.gpu_slots.empty() || std::ssize(count.gpus) >= node.gpus_installed;
  const bool all_own =
      std::ranges::all_of(count.gpus, &Meter::claimed) &&
      (std::ssize(count.own_gpus) >=
           std::max<std::ptrdiff_t>(node.gpus_installed, std::ssize(count.gpu_slots)) ||
       !books.ledger.share().node_is_shared());
  Energy share;
  if (all_own || all_read) {
    share = by_cpu.of(count.enclosing);
    share.joules =
        std::max(0.0, share.joules - by_cpu.of(all_own ? count.own_gpus : inside).joules);
    if (!all_own && count.own_gpus.empty()) share.covers = covers_cpu | covers_dram;
  } else {
    // Unread GPUs of other jobs hide in it, so only the parts are of use.
    share = count.cpus.empty() ? by_cpu.estimate() : by_cpu.of(count.cpus);
    if ((share.covers & covers_dram) == 0) share.add_hardware(by_cpu.of(count.drams));
  }
  Meters own = count.own_gpus;
  std::erase_if(own, [](const Meter* gpu) { return !gpu->is_sound(); });
  share.add_hardware(all.of(own));
  return share;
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
  } else if (-rest > 0.02 * summary.energy.joules) {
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
    return Amount{tally.by_cpu_share, tally.fresh().missing_s};
  });

  summary.energy = all.total();
  // Its time may all be counted elsewhere, and its share of that time is still its own.
  summary.share = job_share(books, summary.header.node, all, by_cpu);
  if (!summary.share.available()) summary.share = summary.energy;
  summary.share_rule = books.ledger.share().rule();
  summary.split = split_total(books, all, summary);
  if (summary.energy.available() && seconds > 0) {
    summary.peak_watts =
        std::max(books.ledger.peak_watts().value_or(0), summary.energy.joules / seconds);
  }

  for (std::size_t round = 0; round < round_seconds.size(); ++round) {
    const Adder one(books, round_seconds[round], [&](const Tally& tally) {
      return round < tally.rounds.size() ? tally.rounds[round] : Amount{};
    });
    summary.rounds.push_back({round_seconds[round], one.total()});
  }

  for (const Meter& meter : books.meters) {
    summary.devices.push_back({.device = *meter.device,
                               .counted = meter.is_sound() && holds(books.count.counted, meter),
                               .claimed = meter.claimed,
                               .integrated = !meter.series->is_counter,
                               .energy = all.of(meter)});
    if (meter.claimed && meter.health != Health::unread) {
      summary.gpus_read += books.presence.gpus().at(meter.device->name);
    }
  }
  if (const Energy estimate = all.estimate(); books.count.needs_estimate && estimate.available()) {
    summary.devices.push_back({.device = {.source = std::string(estimate_source),
                                          .name = "cpu",
                                          .kind = DeviceKind::cpu,
                                          .model = summary.header.node.cpu_model},
                               .counted = true,
                               .energy = estimate});
  }
}

}  // namespace jobwatt
