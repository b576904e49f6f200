#include "sources/gpu_selection.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"

namespace jobwatt {
namespace {

constexpr std::string_view cuda_devices = "CUDA_VISIBLE_DEVICES";
constexpr std::string_view cuda_order = "CUDA_DEVICE_ORDER";
constexpr std::string_view rocr_devices = "ROCR_VISIBLE_DEVICES";
constexpr std::string_view hip_devices = "HIP_VISIBLE_DEVICES";
constexpr std::string_view opencl_devices = "GPU_DEVICE_ORDINAL";
constexpr std::string_view level_zero_devices = "ZE_AFFINITY_MASK";

using GpuList = std::vector<const Gpu*>;

bool has_id_prefix(const Gpu& gpu, std::string_view entry) {
  const auto matches = [&](const std::string& id) {
    return lower_case(id).starts_with(lower_case(entry));
  };
  // The old form of a MIG id is MIG-<the GPU's UUID>/<GPU instance>/<compute instance>.
  if (entry.starts_with("MIG-") && contains(entry, "/")) {
    entry = entry.substr(4, entry.find('/') - 4);
    return !entry.empty() && (matches(gpu.uuid) || gpu.uuid == "GPU-" + std::string(entry));
  }
  return matches(gpu.uuid) || std::ranges::any_of(gpu.instance_uuids, matches);
}

/// The GPU that one entry of a list names, or null.
const Gpu* named_gpu(const GpuList& gpus, std::string_view entry) {
  // Level Zero's "1.0" is a tile of GPU 1.
  if (gpus.front()->vendor == GpuVendor::intel) entry = entry.substr(0, entry.find('.'));
  if (const auto index = parse_integer<std::size_t>(entry)) {
    return *index < gpus.size() ? gpus[*index] : nullptr;
  }
  if (!entry.starts_with("GPU-") && !entry.starts_with("MIG-")) return nullptr;
  const Gpu* found = nullptr;
  for (const Gpu* gpu : gpus) {
    if (!has_id_prefix(*gpu, entry)) continue;
    if (found && found->device != gpu->device) return nullptr;
    found = gpu;
  }
  return found;
}

class GpuChooser {
 public:
  GpuChooser(const std::vector<Gpu>& gpus, const Environment& variables)
      : gpus_(gpus), variables_(variables) {}

  GpuSelection choose() && {
    for (const GpuList& chosen : {choose_nvidia(), choose_amd(), choose_intel()}) {
      for (const Gpu* gpu : chosen) {
        if (std::ranges::count(selection_.devices, gpu->device) > 0) continue;
        selection_.devices.push_back(gpu->device);
      }
    }
    return std::move(selection_);
  }

 private:
  GpuList all_of(GpuVendor vendor) const {
    GpuList list;
    for (const Gpu& gpu : gpus_) {
      if (gpu.vendor == vendor) list.push_back(&gpu);
    }
    return list;
  }

  /// As in the vendors' runtimes, the list ends at the first entry that names no GPU.
  GpuList filter(const GpuList& gpus, std::string_view variable, bool quiet = false) {
    const auto list = variables_.find(variable);
    if (!list || gpus.empty()) return gpus;
    GpuList chosen;
    for (const std::string_view item : split(*list, ',')) {
      const std::string_view entry = trim(item);
      if (const Gpu* gpu = named_gpu(gpus, entry)) {
        chosen.push_back(gpu);
        continue;
      }
      const bool means_none = entry.empty() || entry == "-1" || entry == "NoDevFiles";
      if (!means_none && !quiet) {
        selection_.doubts.push_back(fmt::format(
            "{}={}: \"{}\" does not name one of the {} here, so the list ends before it", variable,
            printable(*list), printable(entry), count_of(gpus.size(), "GPU")));
      }
      break;
    }
    return chosen;
  }

  GpuList choose_nvidia() {
    const GpuList gpus = all_of(GpuVendor::nvidia);
    GpuList chosen = filter(gpus, cuda_devices);
    if (chosen.empty() || chosen.size() >= gpus.size()) return chosen;
    const std::string list = variables_.text(cuda_devices);
    const bool by_index = std::ranges::any_of(
        split(list, ','), [](std::string_view entry) { return parse_integer(entry) >= 0; });
    const bool mixed =
        std::ranges::any_of(gpus, [&](const Gpu* gpu) { return gpu->model != gpus[0]->model; });
    if (by_index && mixed && variables_.text(cuda_order) != "PCI_BUS_ID") {
      selection_.doubts.push_back(
          fmt::format("{}={} picks among different models, which CUDA may number otherwise than "
                      "jobwatt; set {}=PCI_BUS_ID or use UUIDs",
                      cuda_devices, printable(list), cuda_order));
    }
    return chosen;
  }

  /// HIP and OpenCL choose among the GPUs that the runtime below them shows.
  GpuList choose_amd() {
    GpuList gpus = filter(all_of(GpuVendor::amd), rocr_devices);
    for (const std::string_view variable : {hip_devices, cuda_devices, opencl_devices}) {
      if (!variables_.has(variable)) continue;
      // Slurm writes one list into all of them, and means it once.
      if (variables_.find(variable) == variables_.find(rocr_devices)) break;
      const bool meant_for_nvidia = variable == cuda_devices && !all_of(GpuVendor::nvidia).empty();
      if (meant_for_nvidia && variables_.has(rocr_devices)) continue;
      return filter(gpus, variable, meant_for_nvidia);
    }
    return gpus;
  }

  GpuList choose_intel() {
    const GpuList gpus = all_of(GpuVendor::intel);
    // Level Zero takes an empty mask for no mask.
    return variables_.text(level_zero_devices).empty() ? gpus : filter(gpus, level_zero_devices);
  }

  const std::vector<Gpu>& gpus_;
  const Environment& variables_;
  GpuSelection selection_;
};

}  // namespace

Environment gpu_variables(const Environment& environment) {
  Environment chosen;
  for (const std::string_view name :
       {cuda_devices, cuda_order, rocr_devices, hip_devices, opencl_devices, level_zero_devices}) {
    if (const auto value = environment.find(name)) chosen.variables.emplace(name, *value);
  }
  return chosen;
}

GpuSelection select_gpus(const std::vector<Gpu>& gpus, const Environment& variables) {
  return GpuChooser(gpus, variables).choose();
}

}  // namespace jobwatt
