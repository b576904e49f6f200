#include "recording/slurm_energy.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/json.hpp"

namespace jobwatt::recording {
namespace {

constexpr std::string_view slurm_folder = "slurm.meters";

}  // namespace

std::optional<Device> slurm_device(std::string_view plugin) {
  Device device{.source = std::string(slurm_source),
                .name = std::string(plugin),
                .kind = DeviceKind::node,
                .model = "acct_gather_energy/" + std::string(plugin)};
  if (plugin == "rapl") {
    device.kind = DeviceKind::cpu;
    device.includes_dram = true;
  } else if (plugin == "gpu") {
    device.kind = DeviceKind::gpu_slot;
  } else if (plugin != "pm_counters" && plugin != "ipmi" && plugin != "xcc" && plugin != "ibmaem") {
    return std::nullopt;
  }
  return device;
}

std::optional<SlurmEnergy> decode_slurm_energy(std::string_view text) try {
  const auto json = nlohmann::json::parse(shallow_json(text));
  SlurmEnergy energy{json.at("plugin"), json.at("job_id"), json.at("hosts")};
  for (const nlohmann::json& entry : json.at("readings")) {
    const double unix_s = entry.at(0);
    const double joules = entry.at(1);
    if (unix_s < 0 || unix_s > 4e9 || joules < 0 || joules > 1e15) return std::nullopt;
    energy.readings.push_back({WallTime(from_seconds(unix_s)), joules});
  }
  std::ranges::stable_sort(energy.readings, {}, &SlurmEnergy::Reading::time);
  if (energy.hosts.empty() || !slurm_device(energy.plugin)) return std::nullopt;
  return energy;
} catch (const std::exception&) {
  return std::nullopt;
}

std::vector<fs::path> slurm_energy_files(const fs::path& run) {
  std::vector<fs::path> files;
  for (const std::string& name : list_folder(run / slurm_folder)) {
    if (name.ends_with(".json")) files.push_back(run / slurm_folder / name);
  }
  return files;
}

void write_slurm_energy(const fs::path& run, std::string_view name, const SlurmEnergy& energy) {
  const auto pair_of = [](const SlurmEnergy::Reading& reading) {
    return Json{to_seconds(reading.time.time_since_epoch()), reading.joules};
  };
  const Json json = Object()
                        .add("plugin", energy.plugin)
                        .add("job_id", energy.job_id)
                        .add("hosts", energy.hosts)
                        .add("readings", array_of(energy.readings, pair_of))
                        .done();
  std::error_code shown_below;
  fs::create_directory(run / slurm_folder, shown_below);
  replace_file(run / slurm_folder / (to_identifier(name) + ".json"), json_text(json) + '\n');
}

}  // namespace jobwatt::recording
