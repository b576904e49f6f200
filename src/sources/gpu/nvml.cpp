#include "sources/common/describe.hpp"
#include "sources/discoveries.hpp"
#include "sources/gpu/nvml_source.hpp"

namespace jobwatt {

Discovery discover_nvml(const SourceContext& /*context*/) {
  return NvmlSource::discover([](NvmlSource& source, const NvidiaGpu& gpu) {
    const std::string& name = gpu.identity.device;
    source.add_gpu(gpu.identity);
    source.add_device(
        {.name = name, .kind = DeviceKind::gpu, .model = gpu.identity.model, .preference = 50});
    const Signal milli{1e-3, 100ms, most_watts::gpu};
    source.add_field<unsigned long long>(energy_series(name, milli), nvml::energy, std::identity(),
                                         gpu.handle);
    source.add_field<unsigned>(power_series(name, milli), nvml::power, std::identity(), gpu.handle);
  });
}

}  // namespace jobwatt
