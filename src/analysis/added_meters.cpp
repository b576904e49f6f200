#include "analysis/added_meters.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/estimate.hpp"
#include "analysis/summary_cache.hpp"
#include "base/error.hpp"
#include "recording/reader.hpp"
#include "recording/run_folder.hpp"

namespace jobwatt::analysis {
namespace {

class MeterCollector : public recording::RecordSink {
 public:
  void describe(const recording::Description& description) override {
    for (const auto& [id, series] : description.series) {
      for (const recording::Device& device : description.devices) {
        if (device.source == series.source && device.name == series.device)
          meters.try_emplace(id, AddedMeter{device, series, {.series = {id}}});
      }
    }
  }
  void note(const recording::Event& /*event*/) override {}
  void take(std::span<const recording::Block> blocks) override {
    for (const recording::Block& block : blocks) {
      for (std::size_t column = 0; column < block.series.size(); ++column) {
        const auto meter = meters.find(block.series[column]);
        for (std::size_t tick = 0; meter != meters.end() && tick < block.times.size(); ++tick) {
          meter->second.readings.times.push_back(block.times[tick]);
          meter->second.readings.values.push_back(block.at(tick, column));
        }
      }
    }
  }

  std::map<recording::SeriesId, AddedMeter> meters;
};

}  // namespace

AddedMeters imported_meters(const fs::path& recording) {
  AddedMeters added{.stamp = added_meters_stamp(recording, false)};
  if (added.stamp == 0) return added;
  for (const fs::path& file : recording::added_meters_of(recording)) {
    MeterCollector collector;
    try {
      const recording::Damage damage = read_recording(file, collector);
      if (damage.lost_bytes + damage.trailing_bytes > 0) throw Error(file.native() + " is damaged");
    } catch (const Error& error) {
      added.warnings.push_back({"recording-damaged"_warning,
                                std::string(error.what()) + "; its meter lacks what was lost"});
    }
    for (auto& [id, meter] : collector.meters) added.meters.push_back(std::move(meter));
  }
  return added;
}

std::vector<recording::SlurmEnergy> slurm_energies(const fs::path& run) {
  std::vector<recording::SlurmEnergy> all;
  for (const fs::path& file : recording::slurm_energy_files(run)) {
    auto energy = recording::decode_slurm_energy(read_file(file).value_or(""));
    if (energy && energy->readings.size() > 1) all.push_back(std::move(*energy));
  }
  return all;
}

const recording::SlurmEnergy* slurm_energy_of(const NodeSummary& node,
                                              std::span<const recording::SlurmEnergy> all) {
  const std::string host = node.header.node.host.substr(0, node.header.node.host.find('.'));
  const auto names_node = [&](const recording::SlurmEnergy& each) {
    return std::ranges::count(each.hosts, host) > 0;
  };
  // Slurm's names need not be the hosts' own.
  const bool is_named = std::ranges::any_of(all, names_node);
  const recording::SlurmEnergy* best = nullptr;
  Nanos longest{};
  for (const recording::SlurmEnergy& each : all) {
    if (!node.anchor || each.job_id != node.header.run.job_id || (is_named && !names_node(each)))
      continue;
    const Nanos overlap = std::min(each.readings.back().time, *node.ended()) -
                          std::max(each.readings.front().time, *node.started());
    if (overlap <= longest) continue;
    longest = overlap;
    best = &each;
  }
  return best;
}

AddedMeter slurm_meter(const recording::SlurmEnergy& energy) {
  const recording::Device device = recording::slurm_device(energy.plugin).value();
  constexpr double scale = 1e-3;
  AddedMeter meter{device,
                   {.source = device.source,
                    .device = device.name,
                    .quantity = std::string(recording::quantity::energy),
                    .unit = "J",
                    .scale = scale,
                    .is_counter = true,
                    .limit = recording::most_node_watts,
                    .update_period = 1s,
                    .period = 1min},
                   {.series = {recording::SeriesId{}}}};
  for (const auto& [time, joules] : energy.readings) {
    meter.readings.times.emplace_back(time.time_since_epoch());
    meter.readings.values.push_back(
        std::llround(joules / static_cast<double>(energy.hosts.size()) / scale));
  }
  return meter;
}

bool lacks_own_meter(const NodeSummary& node) {
  return std::ranges::none_of(node.devices, [&](const DeviceSummary& each) {
    return each.counted && (each.energy.covers & covers_cpu) != 0 &&
           each.energy.missing_s <= 0.1 * node.duration_s &&
           each.device.source != estimate_source && each.device.source != recording::slurm_source;
  });
}

std::uint64_t added_meters_stamp(const fs::path& recording, bool with_slurm) {
  std::vector<fs::path> files = recording::added_meters_of(recording);
  if (with_slurm) {
    std::ranges::copy(recording::slurm_energy_files(recording.parent_path()),
                      std::back_inserter(files));
  }
  std::uint64_t stamp = 0;
  for (const fs::path& path : files) {
    const RecordingFile file = RecordingFile::at(path);
    stamp += file.length + static_cast<std::uint64_t>(file.changed.time_since_epoch().count());
  }
  return stamp;
}

}  // namespace jobwatt::analysis
