#include "measure/sources/common/describe.hpp"
#include "measure/sources/gpu/nvml_source.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

void add_nvidia_device(NvmlSource& source, const Gpu& gpu) {
  source.add_device({.name = gpu.device, .model = gpu.model});
}

Series nvidia_utilisation(const std::string& device) {
  return gauge_series(device, quantity::utilisation, "%", {1, 100ms});
}

void add_nvidia_usage(NvmlSource& source, const NvidiaGpu& gpu) {
  const auto gauge = [&](std::string_view quantity, std::string_view unit, double scale = 1) {
    return gauge_series(gpu.identity.device, quantity, unit, {scale, 100ms});
  };
  source.add_field<nvml::Utilisation>(nvidia_utilisation(gpu.identity.device), nvml::utilisation,
                                      &nvml::Utilisation::gpu, gpu.handle);
  // The first version, which is all that old drivers have, adds what the driver keeps for itself.
  const Series memory = gauge(quantity::memory, "B");
  if (!source.add_field<nvml::MemoryV2>(memory, nvml::memory_v2, &nvml::MemoryV2::used,
                                        gpu.handle)) {
    source.add_field<nvml::Memory>(memory, nvml::memory, &nvml::Memory::used, gpu.handle);
  }
  source.add_field<unsigned>(gauge(quantity::frequency, "Hz", 1e6), nvml::clock, std::identity(),
                             gpu.handle, nvml::Clock::sm);
  source.add_field<unsigned>(gauge("memory-frequency", "Hz", 1e6), nvml::clock, std::identity(),
                             gpu.handle, nvml::Clock::memory);
  source.add_field<unsigned>(gauge(quantity::temperature, "degC"), nvml::temperature,
                             std::identity(), gpu.handle, nvml::Thermometer::gpu);
}

Discovery discover_nvml_usage(const SourceContext& context) {
  return NvmlSource::discover(context, {add_nvidia_device, nvidia_utilisation, add_nvidia_usage});
}

}  // namespace

// This is separate from nvml because a call can take milliseconds, too long for ten times a second.
extern const SourceType nvml_usage_source{
    .name = "nvml-usage",
    .description = "NVIDIA GPU use, memory, clocks, heat",
    .discover = discover_nvml_usage,
    .pace = Pace::resource,
    .reads_gpus = true,
};

}  // namespace jobwatt::measure
