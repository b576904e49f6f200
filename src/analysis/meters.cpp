#include "analysis/meters.hpp"

#include <algorithm>

namespace jobwatt {
namespace {

// A preferred source gives way once it lacks this much more of the time than another does.
constexpr double tolerated_loss = 0.1;

Meters those(std::span<const Meter> meters, auto&& wanted) {
  Meters found;
  for (const Meter& meter : meters) {
    if (wanted(meter)) found.push_back(&meter);
  }
  return found;
}

bool any_sound(const Meters& meters) { return std::ranges::any_of(meters, &Meter::is_sound); }

double lost_part(const Meters& meters, double duration_s) {
  if (!any_sound(meters)) return 1;
  double lost = 0;
  for (const Meter* meter : meters) {
    lost += meter->is_sound() ? meter->missing_s() / duration_s : 1;
  }
  return lost / static_cast<double>(meters.size());
}

/// The meters of one kind, all from one source. Sources name and divide the same hardware in
/// different ways, so a mixture could count some of it twice.
Meters best_family(std::span<const Meter> meters, DeviceKind kind, double duration_s) {
  Meters leaders =
      those(meters, [&](const Meter& m) { return m.device->kind == kind && m.is_sound(); });
  std::ranges::stable_sort(leaders, std::greater(),
                           [](const Meter* m) { return m->device->preference; });
  Meters best;
  for (const Meter* leader : leaders) {
    if (!best.empty() && best.front()->device->source == leader->device->source) continue;
    Meters family = those(meters, [&](const Meter& meter) {
      return meter.device->kind == kind && meter.device->source == leader->device->source;
    });
    if (best.empty() ||
        lost_part(family, duration_s) + tolerated_loss < lost_part(best, duration_s)) {
      best = std::move(family);
    }
  }
  return best;
}

/// A meter of more hardware is worth more, unless it failed where the lesser one worked.
bool serves_instead_of(const Meters& wider, const Meters& narrower, double duration_s) {
  return !wider.empty() &&
         lost_part(wider, duration_s) <= lost_part(narrower, duration_s) + tolerated_loss;
}

}  // namespace

Amount Tally::fresh() const {
  Amount sum;
  for (const RoundTally& round : rounds) sum += round.fresh;
  return sum;
}

double Tally::by_cpu_share() const {
  double sum = 0;
  for (const RoundTally& round : rounds) sum += round.by_cpu_share;
  return sum;
}

bool Meter::is_gpu() const {
  return device->kind == DeviceKind::gpu ||
         (device->kind == DeviceKind::module && device->includes_gpus_of.empty());
}

Coverage Meter::coverage() const {
  const Coverage dram = device->includes_dram ? covers_dram : 0;
  switch (device->kind) {
    case DeviceKind::node:
      return covers_node;
    case DeviceKind::module:
      return covers_cpu | covers_gpu | dram;
    case DeviceKind::cpu:
      return covers_cpu | dram;
    case DeviceKind::dram:
      return covers_dram;
    case DeviceKind::gpu:
    case DeviceKind::gpu_slot:
      return covers_gpu;
    default:
      return 0;
  }
}

Energy Meter::energy(const Amount& amount) const {
  if (!is_sound()) return {};
  const double part = tally->whole.value > 0 ? amount.value / tally->whole.value : 0;
  return {.joules = amount.value,
          .below_joules = part * margin.below,
          .above_joules = part * margin.above,
          .missing_s = amount.missing_s + (partial_failure ? part * partial_failure->seconds : 0),
          .covers = coverage(),
          .measured = true};
}

Count choose_meters(std::span<const Meter> meters, double duration_s) {
  Count count{.cpus = best_family(meters, DeviceKind::cpu, duration_s),
              .drams = best_family(meters, DeviceKind::dram, duration_s),
              .modules = best_family(meters, DeviceKind::module, duration_s),
              .own_gpus = those(meters, [](const Meter& m) { return m.is_gpu() && m.claimed; }),
              .gpus = those(meters, [](const Meter& m) { return m.is_gpu() && m.is_sound(); }),
              .gpu_slots = best_family(meters, DeviceKind::gpu_slot, duration_s)};
  const Meters nodes = best_family(meters, DeviceKind::node, duration_s);
  const Meters& modules = count.modules;
  // A laptop's APU has its GPU inside the CPU's own meter, which is the better of the two.
  const bool outranked =
      !modules.empty() && !count.cpus.empty() && modules.front()->is_gpu() &&
      modules.front()->device->preference < count.cpus.front()->device->preference;
  const bool by_module = !outranked && serves_instead_of(modules, count.cpus, duration_s);
  const Meters& processors = by_module ? modules : count.cpus;

  if (serves_instead_of(nodes, processors, duration_s)) {
    count.counted = count.enclosing = nodes;
    return count;
  }
  count.counted = processors;
  const Device none;
  const Device& processor = processors.empty() ? none : *processors.front()->device;
  if (!processor.includes_gpus_of.empty()) count.enclosing = processors;
  if (!processor.includes_dram) {
    count.counted.insert(count.counted.end(), count.drams.begin(), count.drams.end());
  }
  for (const Meter* gpu : count.own_gpus) {
    const bool separate =
        gpu->device->kind == DeviceKind::gpu && gpu->device->source != processor.includes_gpus_of;
    if (separate) count.counted.push_back(gpu);
  }
  // A sensor that the job was too short for is no reason to guess.
  count.needs_estimate =
      processors.empty() && std::ranges::none_of(meters, [](const Meter& meter) {
        return meter.verdict.health == Health::too_short && (meter.coverage() & covers_cpu) != 0;
      });
  return count;
}

Meters enclosed_gpus(const Count& count) {
  const Device& enclosing = *count.enclosing.front()->device;
  if (enclosing.kind == DeviceKind::node && !count.gpu_slots.empty()) return count.gpu_slots;
  Meters inside = count.gpus;
  std::erase_if(inside, [&](const Meter* gpu) {
    return enclosing.kind == DeviceKind::module &&
           gpu->device->source != enclosing.includes_gpus_of;
  });
  return inside;
}

Parts parts_of(const Count& count) {
  if (!count.enclosing.empty()) {
    const bool dram_in_cpu = std::ranges::any_of(
        count.cpus, [](const Meter* cpu) { return cpu->is_sound() && cpu->device->includes_dram; });
    return {count.cpus, dram_in_cpu ? Meters() : count.drams, enclosed_gpus(count)};
  }
  Parts parts;
  for (const Meter* meter : count.counted) {
    Meters& part = meter->device->kind == DeviceKind::dram ? parts.dram : parts.cpu;
    (meter->is_gpu() ? parts.gpu : part).push_back(meter);
  }
  return parts;
}

}  // namespace jobwatt
