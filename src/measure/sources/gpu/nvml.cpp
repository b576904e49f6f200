#include "measure/sources/common/describe.hpp"
#include "measure/sources/gpu/nvml_source.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

constexpr Signal nvml_signal{1e-3, 100ms, most_watts::gpu};

void add_nvidia_meter(NvmlSource& source, const Gpu& gpu) {
  source.add_gpu(gpu);
  source.add_device(
      {.name = gpu.device, .kind = DeviceKind::gpu, .model = gpu.model, .preference = 50});
}

Series nvidia_power(const std::string& device) { return power_series(device, nvml_signal); }

/// By nvml.h, the power is a mean over 1 s from Ampere on, except on GA100, whose capability
/// is 8.0.
Nanos nvidia_power_window(const NvmlLibrary& library, nvml::Handle handle) {
  std::pair<int, int> capability;
  const nvml::Status status =
      library.find(nvml::compute_capability)(handle, &capability.first, &capability.second);
  return status == nvml::Status::success && capability > std::pair(8, 0) ? 1s : 0s;
}

void add_nvidia_energy(NvmlSource& source, const NvidiaGpu& gpu) {
  const std::string& name = gpu.identity.device;
  source.add_field<unsigned long long>(energy_series(name, nvml_signal), nvml::energy,
                                       std::identity(), gpu.handle);
  Series power = nvidia_power(name);
  power.window = nvidia_power_window(source.library(), gpu.handle);
  source.add_field<unsigned>(power, nvml::power, std::identity(), gpu.handle);
}

Discovery discover_nvml(const SourceContext& context) {
  return NvmlSource::discover(context, {add_nvidia_meter, nvidia_power, add_nvidia_energy});
}

}  // namespace

extern const SourceType nvml_source{
    .name = "nvml",
    .description = "NVIDIA GPU energy and power",
    .discover = discover_nvml,
    .reads_gpus = true,
};

}  // namespace jobwatt::measure
