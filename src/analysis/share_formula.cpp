#include "analysis/share_formula.hpp"

#include <algorithm>

namespace jobwatt::analysis {
namespace {

void add_terms(ShareFormula& formula, const Meters& meters, const ShareTerm& like = {}) {
  for (const Meter* meter : meters) {
    formula.terms.push_back({meter, like.by_cpu_time, like.is_subtracted});
  }
}

/// Where each meter has one kind of hardware.
ShareFormula formula_of_parts(const MeterSelection& selection) {
  // APUs are given to jobs like GPUs. A job that has all of them, or none, shares their CPUs.
  const auto apus = [&](bool claimed) {
    return std::ranges::any_of(selection.counted, [&](const Meter* meter) {
      return meter->device->kind == recording::DeviceKind::module && meter->claimed == claimed;
    });
  };
  const bool holds_some_apus = apus(true) && apus(false);
  ShareFormula formula;
  for (const Meter* meter : selection.counted) {
    const bool is_gpu =
        meter->device->kind == recording::DeviceKind::gpu || (meter->is_gpu() && holds_some_apus);
    if (!is_gpu || meter->claimed) formula.terms.push_back({meter, !is_gpu});
  }
  if (selection.needs_estimate) formula.terms.emplace_back();
  return formula;
}

/// Where a meter has GPUs inside, which are never divided by CPU time.
ShareFormula formula_of_whole(const MeterSelection& selection, const EnergyAccumulator& accumulator,
                              bool has_estimate, int gpus_installed) {
  const bool all_read =
      !selection.gpu_slots.empty() || std::ssize(selection.gpus) >= gpus_installed;
  const bool all_own =
      std::ranges::all_of(selection.gpus, &Meter::claimed) &&
      (std::ssize(selection.own_gpus) >=
           std::max<std::ptrdiff_t>(gpus_installed, std::ssize(selection.gpu_slots)) ||
       !accumulator.share().node_is_shared());
  // An APU that the job has with all the others stays in what is divided by CPU time.
  Meters own = selection.own_gpus;
  std::erase_if(own, [&](const Meter* gpu) {
    return !gpu->is_valid() || (all_own && gpu->device->kind == recording::DeviceKind::module);
  });

  ShareFormula formula;
  if (all_own || all_read) {
    add_terms(formula, selection.enclosing);
    add_terms(formula, all_own ? own : enclosed_gpus(selection), {.is_subtracted = true});
    if (!all_own && selection.own_gpus.empty()) formula.covers = covers_cpu | covers_dram;
  } else {
    // Unread GPUs of other jobs hide in it, so only the parts are of use.
    add_terms(formula, selection.cpus);
    if (selection.cpus.empty() && has_estimate) formula.terms.emplace_back();
    if (selection.cpus.empty() || !selection.cpus.front()->device->includes_dram) {
      add_terms(formula, selection.drams);
    }
  }
  add_terms(formula, own, {.by_cpu_time = false});
  if (formula.terms.empty()) add_terms(formula, selection.enclosing, {.by_cpu_time = false});
  return formula;
}

}  // namespace

Energy ShareFormula::evaluate(const std::function<Energy(const ShareTerm&)>& energy_of) const {
  Energy share;
  for (const ShareTerm& term : terms) {
    const Energy energy = energy_of(term);
    if (term.is_subtracted) {
      share.joules = std::max(0.0, share.joules - energy.joules);
    } else {
      share.add_hardware(energy);
    }
  }
  share.below_joules = std::min(share.below_joules, share.joules);
  if (share.available()) share.covers = covers.value_or(share.covers);
  return share;
}

ShareFormula share_formula(const MeterSelection& selection, const EnergyAccumulator& accumulator,
                           const Tracks& tracks, int gpus_installed) {
  if (selection.enclosing.empty()) return formula_of_parts(selection);
  return formula_of_whole(selection, accumulator, accumulator.estimate(tracks) != nullptr,
                          gpus_installed);
}

double share_resolution_joules(const ShareFormula& formula, const EnergyAccumulator& accumulator,
                               const Tracks& tracks) {
  const CpuShare& share = accumulator.share();
  if (!share.saw_others()) return 0;
  const recording::Series& job_cpu = tracks[*share.job_cpu()].series();
  // User and system time are each rounded down.
  const double resolution_s = 2 * std::max(job_cpu.scale, to_seconds(job_cpu.update_period));
  const Energy shared = formula.evaluate([&](const ShareTerm& term) {
    const SeriesSums* sums = term.meter ? term.meter->sums : accumulator.estimate(tracks);
    const bool counts = term.by_cpu_time && sums && (!term.meter || term.meter->is_valid());
    return Energy{.joules = counts ? sums->whole.value : 0};
  });
  const double node_s = accumulator.sums(*share.node_cpu()).whole.value;
  return shared.joules * resolution_s / std::max(node_s, resolution_s);
}

Energy with_resolution(Energy share, double resolution_joules) {
  if (!share.available() || share.joules >= resolution_joules) return share;
  share.below_joules = share.joules;
  share.above_joules += resolution_joules;
  return share;
}

}  // namespace jobwatt::analysis
