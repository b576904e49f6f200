#include "analysis/meters.hpp"

#include <algorithm>
#include <functional>

namespace jobwatt::analysis {
namespace {

// A preferred source gives way once it lacks this much more of the time than another does.
constexpr double tolerated_loss = 0.1;

Meters meters_where(std::span<const Meter> meters, auto&& wanted) {
  Meters found;
  for (const Meter& meter : meters) {
    if (wanted(meter)) found.push_back(&meter);
  }
  return found;
}

bool any_valid(const Meters& meters) { return std::ranges::any_of(meters, &Meter::is_valid); }

double lost_part(const Meters& meters, double duration_s) {
  if (!any_valid(meters)) return 1;
  double lost = 0;
  for (const Meter* meter : meters) {
    lost += meter->is_valid() ? meter->missing_s() / duration_s : 1;
  }
  return lost / static_cast<double>(meters.size());
}

/// The meters of one kind, all from one source. Sources name and divide the same hardware in
/// different ways, so a mixture could count some of it twice.
Meters best_family(std::span<const Meter> meters, recording::DeviceKind kind, double duration_s) {
  Meters candidates =
      meters_where(meters, [&](const Meter& m) { return m.device->kind == kind && m.is_valid(); });
  std::ranges::stable_sort(candidates, std::greater(),
                           [](const Meter* m) { return m->device->preference; });
  Meters best;
  for (const Meter* candidate : candidates) {
    if (!best.empty() && best.front()->device->source == candidate->device->source) continue;
    Meters family = meters_where(meters, [&](const Meter& meter) {
      return meter.device->kind == kind && meter.device->source == candidate->device->source;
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

Integral SeriesSums::not_yet_counted() const {
  Integral sum;
  for (const RoundSums& round : rounds) sum += round.not_yet_counted;
  return sum;
}

double SeriesSums::by_cpu_share() const {
  double sum = 0;
  for (const RoundSums& round : rounds) sum += round.by_cpu_share;
  return sum;
}

bool Meter::is_gpu() const {
  return device->kind == recording::DeviceKind::gpu ||
         (device->kind == recording::DeviceKind::module && device->includes_gpus_of.empty());
}

Coverage Meter::coverage() const {
  const Coverage dram = device->includes_dram ? covers_dram : 0;
  switch (device->kind) {
    case recording::DeviceKind::node:
      return covers_node;
    case recording::DeviceKind::module:
      return covers_cpu | covers_gpu | dram;
    case recording::DeviceKind::cpu:
      return covers_cpu | dram;
    case recording::DeviceKind::dram:
      return covers_dram;
    case recording::DeviceKind::gpu:
    case recording::DeviceKind::gpu_slot:
      return covers_gpu;
    default:
      return 0;
  }
}

Energy Meter::energy(const Integral& amount) const {
  if (!is_valid()) return {};
  const double part = sums->whole.value > 0 ? amount.value / sums->whole.value : 0;
  return {.joules = amount.value,
          .below_joules = part * margin.below,
          .above_joules = part * margin.above,
          .missing_s = amount.missing_s + (partial_failure ? part * partial_failure->seconds : 0),
          .covers = coverage(),
          .measured = true};
}

MeterSelection choose_meters(std::span<const Meter> meters, double duration_s) {
  MeterSelection selection{
      .cpus = best_family(meters, recording::DeviceKind::cpu, duration_s),
      .drams = best_family(meters, recording::DeviceKind::dram, duration_s),
      .modules = best_family(meters, recording::DeviceKind::module, duration_s),
      .own_gpus = meters_where(meters, [](const Meter& m) { return m.is_gpu() && m.claimed; }),
      .gpus = meters_where(meters, [](const Meter& m) { return m.is_gpu() && m.is_valid(); }),
      .gpu_slots = best_family(meters, recording::DeviceKind::gpu_slot, duration_s)};
  const Meters nodes = best_family(meters, recording::DeviceKind::node, duration_s);
  const Meters& modules = selection.modules;
  // A laptop's APU has its GPU inside the CPU's own meter, which is the better of the two.
  const bool outranked =
      !modules.empty() && !selection.cpus.empty() && modules.front()->is_gpu() &&
      modules.front()->device->preference < selection.cpus.front()->device->preference;
  const bool by_module = !outranked && serves_instead_of(modules, selection.cpus, duration_s);
  const Meters& processors = by_module ? modules : selection.cpus;

  if (serves_instead_of(nodes, processors, duration_s)) {
    selection.counted = selection.enclosing = nodes;
    return selection;
  }
  selection.counted = processors;
  const recording::Device none;
  const recording::Device& processor = processors.empty() ? none : *processors.front()->device;
  if (!processor.includes_gpus_of.empty()) selection.enclosing = processors;
  if (processors.empty()) std::erase_if(selection.drams, std::mem_fn(&Meter::is_in_estimate));
  if (!processor.includes_dram) {
    selection.counted.insert(selection.counted.end(), selection.drams.begin(),
                             selection.drams.end());
  }
  for (const Meter* gpu : selection.own_gpus) {
    const bool separate = gpu->device->kind == recording::DeviceKind::gpu &&
                          gpu->device->source != processor.includes_gpus_of;
    if (separate) selection.counted.push_back(gpu);
  }
  // A sensor that the job was too short for is no reason to guess.
  selection.needs_estimate =
      processors.empty() && std::ranges::none_of(meters, [](const Meter& meter) {
        return meter.verdict.status == MeterStatus::too_short &&
               (meter.coverage() & covers_cpu) != 0;
      });
  return selection;
}

Meters enclosed_gpus(const MeterSelection& selection) {
  const recording::Device& enclosing = *selection.enclosing.front()->device;
  if (enclosing.kind == recording::DeviceKind::node && !selection.gpu_slots.empty())
    return selection.gpu_slots;
  Meters inside = selection.gpus;
  std::erase_if(inside, [&](const Meter* gpu) {
    return enclosing.kind == recording::DeviceKind::module &&
           gpu->device->source != enclosing.includes_gpus_of;
  });
  return inside;
}

Parts parts_of(const MeterSelection& selection) {
  if (!selection.enclosing.empty()) {
    const bool dram_in_cpu = std::ranges::any_of(selection.cpus, [](const Meter* cpu) {
      return cpu->is_valid() && cpu->device->includes_dram;
    });
    return {selection.cpus, dram_in_cpu ? Meters() : selection.drams, enclosed_gpus(selection)};
  }
  Parts parts;
  for (const Meter* meter : selection.counted) {
    Meters& part = meter->device->kind == recording::DeviceKind::dram ? parts.dram : parts.cpu;
    (meter->is_gpu() ? parts.gpu : part).push_back(meter);
  }
  return parts;
}

}  // namespace jobwatt::analysis
