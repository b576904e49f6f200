#include "compat/perun/files/sensor_names.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace jobwatt::compat::perun {
namespace {

constexpr auto known_resources = std::to_array<Resource>({
    {"CPU_USAGE_0", "cpu", recording::quantity::cpu_time, "cpu", "%", "cpu_util"},
    {"CPU_FREQ_0", "cpu-frequency", recording::quantity::frequency, "cpu", "Hz"},
    {"RAM_USAGE", "memory", recording::quantity::memory, "ram", "B", "dram_mem"},
    {"DISK_READ_BYTES", "disk", recording::quantity::read, "disk", "B", "disk_read"},
    {"DISK_WRITE_BYTES", "disk", recording::quantity::written, "disk", "B", "disk_write"},
    {"NET_READ_BYTES", "network", recording::quantity::received, "net", "B", "net_read"},
    {"NET_WRITE_BYTES", "network", recording::quantity::sent, "net", "B", "net_write"},
    {"_CLOCK_SM", "", recording::quantity::frequency, "gpu", "Hz"},
    {"_CLOCK_MEM", "", "memory-frequency", "gpu", "Hz"},
    {"_MEM", "", recording::quantity::memory, "gpu", "B", "gpu_mem"},
    {"_UTIL", "", recording::quantity::utilisation, "gpu", "%", "gpu_util"},
});

/// "1" of "package-1-die-0".
std::string first_number(const std::string& name) {
  constexpr const char* digits = "0123456789";
  const std::size_t begin = name.find_first_of(digits);
  if (begin == std::string::npos) return "0";
  return name.substr(begin, name.find_first_not_of(digits, begin) - begin);
}

std::string gpu_name(std::string_view source, const std::string& device) {
  if (source.starts_with("nvml")) return "CUDA:" + first_number(device);
  if (source == "amdgpu") return "ROCM:" + device;
  return source == imported_source ? device : fmt::format("{}:{}", source, device);
}

}  // namespace

std::string backend_of(std::string_view source) {
  if (source == "powercap" || source == "perf-rapl") return "powercap_rapl";
  if (source.starts_with("nvml")) return "nvlm";  // so spelled until perun 1.0
  if (source == "amdgpu") return "amdsmi";
  if (source == "grace") return "hwmon-grace";
  const bool is_resource = std::ranges::count(known_resources, source, &Resource::source) > 0;
  return is_resource ? "psutil" : std::string(source);
}

SensorName meter_name(const recording::Device& device) {
  const std::string backend = backend_of(device.source);
  if (device.kind == recording::DeviceKind::gpu || device.kind == recording::DeviceKind::gpu_slot) {
    return {gpu_name(device.source, device.name) + "_POWER", backend, "gpu"};
  }
  std::string group = "other";
  if (device.kind == recording::DeviceKind::cpu) group = "cpu";
  if (device.kind == recording::DeviceKind::dram) group = "ram";
  if (device.source == imported_source) return {device.name, backend, group};
  const std::string number = first_number(device.name);
  const std::string name = device.name == "dram-" + number ? "dram" : device.name;
  return {fmt::format("{}_{}_{}", group, number, name), backend, group};
}

NumberFormat Resource::format() const {
  if (unit == "B") return NumberFormat::whole("B");
  return unit == "%" ? NumberFormat{.unit = "%", .max = 100}
                     : NumberFormat{.unit = "Hz", .magnitude = 1e6};
}

SensorName Resource::name(const recording::Series& series) const {
  return {(is_of_gpu() ? gpu_name(series.source, series.device) : "") + std::string(id),
          backend_of(series.source), std::string(group)};
}

std::span<const Resource> resources() { return known_resources; }

const Resource* resource_of(const recording::Series& series) {
  const bool is_of_gpu =
      series.source == "nvml-usage" || series.source == "amdgpu" ||
      (series.source == imported_source && series.device.find(':') != std::string::npos);
  const auto* found = std::ranges::find_if(known_resources, [&](const Resource& each) {
    return each.quantity == series.quantity &&
           (each.is_of_gpu() ? is_of_gpu : each.source == series.source);
  });
  return found == known_resources.end() ? nullptr : found;
}

}  // namespace jobwatt::compat::perun
