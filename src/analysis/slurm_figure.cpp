#include "analysis/slurm_figure.hpp"

#include <map>

#include <fmt/format.h>

#include "analysis/added_meters.hpp"
#include "analysis/meters.hpp"

namespace jobwatt::analysis {
namespace {

bool counts_slurm(const NodeSummary& node) {
  return std::ranges::any_of(node.devices, [](const DeviceSummary& each) {
    return each.counted && each.device.source == recording::slurm_source;
  });
}

Track slurm_track(const recording::SlurmEnergy& energy) {
  const AddedMeter meter = slurm_meter(energy);
  Track track(meter.series);
  track.add(meter.readings, 0, {});
  track.close();
  return track;
}

std::optional<SlurmFigure> slurm_figure(const RunSummary& run) {
  const std::vector<recording::SlurmEnergy> all = slurm_energies(run.folders.front());
  if (all.empty()) return std::nullopt;
  const recording::Device device = recording::slurm_device(all.front().plugin).value();
  SlurmFigure figure{all.front().plugin, {.covers = Meter{&device}.coverage(), .measured = true}};
  std::map<const recording::SlurmEnergy*, Track> tracks;
  for (const NodeSummary& node : run.nodes) {
    figure.is_counted |= counts_slurm(node);
    figure.energy.missing_s += node.duration_s;
    const recording::SlurmEnergy* energy = slurm_energy_of(node, all);
    if (!energy) continue;
    if (!tracks.contains(energy)) tracks.emplace(energy, slurm_track(*energy));
    const Nanos to_wall = Instant(node.anchor->wall.time_since_epoch()) - node.anchor->time;
    for (const Span& span : node.measured) {
      const Integral part = tracks.at(energy).between({span.begin + to_wall, span.end + to_wall});
      figure.energy.joules += part.value;
      figure.energy.missing_s -= span.seconds() - part.missing_s;
    }
  }
  figure.energy.missing_s = std::max(figure.energy.missing_s, 0.0);
  return figure.energy.joules > 0 ? std::optional(figure) : std::nullopt;
}

}  // namespace

void add_slurm_figure(RunSummary& run) {
  if (run.header.run.job_id.empty()) return;
  if (run.folders.size() == 1) run.slurm = slurm_figure(run);
  if (run.nodes.size() == 1 || std::ranges::none_of(run.nodes, counts_slurm)) return;
  run.imbalance.reset();
  run.warnings.push_back(
      {"nodes-averaged"_warning, "",
       "Slurm gives only the sum over a step's nodes, so each is shown with an equal part"});
}

}  // namespace jobwatt::analysis
