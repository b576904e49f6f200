#include "sources/common/describe.hpp"
#include "sources/discoveries.hpp"
#include "sources/gpu/nvml_source.hpp"

namespace jobwatt {

// Apart from energy because a call can take milliseconds, which is too much ten times a second.
Discovery discover_nvml_usage(const SourceContext& /*context*/) {
  return NvmlSource::discover([](NvmlSource& source, const NvidiaGpu& gpu) {
    const auto gauge = [&](std::string_view quantity, std::string_view unit, double scale = 1) {
      return gauge_series(gpu.identity.device, quantity, unit, {scale, 100ms});
    };
    source.add_device({.name = gpu.identity.device, .model = gpu.identity.model});
    source.add_field<nvml::Utilisation>(gauge(quantity::utilisation, "%"), nvml::utilisation,
                                        &nvml::Utilisation::gpu, gpu.handle);
    source.add_field<nvml::Memory>(gauge(quantity::memory, "B"), nvml::memory, &nvml::Memory::used,
                                   gpu.handle);
    source.add_field<unsigned>(gauge(quantity::frequency, "Hz", 1e6), nvml::clock, std::identity(),
                               gpu.handle, nvml::Clock::sm);
    source.add_field<unsigned>(gauge("memory-frequency", "Hz", 1e6), nvml::clock, std::identity(),
                               gpu.handle, nvml::Clock::memory);
    source.add_field<unsigned>(gauge(quantity::temperature, "degC"), nvml::temperature,
                               std::identity(), gpu.handle, nvml::Thermometer::gpu);
  });
}

}  // namespace jobwatt
