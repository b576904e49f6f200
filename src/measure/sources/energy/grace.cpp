#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "measure/sources/energy/power_meter.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

Device grace_device(const PowerMeter& meter, const std::vector<PowerMeter>& meters) {
  const auto name_of = [&](std::string_view scope) {
    const bool exists = std::ranges::any_of(meters, [&](const PowerMeter& other) {
      return other.grace_scope == scope && other.socket == meter.socket;
    });
    return exists ? fmt::format("{}-{}", lower_case(scope), meter.socket) : "";
  };
  Device device{.name = name_of(meter.grace_scope), .preference = 50};
  if (meter.grace_scope == "Module") {
    device.kind = DeviceKind::module;
    device.includes_dram = true;
    device.includes_gpus_of = "nvml";
  } else if (meter.grace_scope == "Grace") {
    device.kind = DeviceKind::cpu;
    device.includes_dram = true;
    device.within = name_of("Module");
  } else {
    device.kind = DeviceKind::part;
    device.within = name_of("Grace");
  }
  return device;
}

Discovery discover_grace(const SourceContext& context) {
  const std::vector<PowerMeter> meters = find_power_meters(context);
  auto source = std::make_unique<FileSource>();
  for (const PowerMeter& meter : meters) {
    if (meter.grace_scope.empty()) continue;
    const Device device = grace_device(meter, meters);
    if (source->has_device(device.name)) continue;
    meter.add_to(*source, device,
                 device.kind == DeviceKind::module ? most_watts::module : most_watts::package);
  }
  Discovery discovery = FileSource::conclude(
      std::move(source), no_hwmon(context, "power_meter of a Grace socket"), power_meter_remedy());
  // NVIDIA's id as a maker of chips; Grace is its chip 0241.
  if (meters.empty() && read_trimmed(context.sysfs / "devices/soc0/soc_id") == "jep106:036b:0241") {
    discovery.remedy =
        "echo acpi_power_meter > /etc/modules-load.d/jobwatt.conf && modprobe acpi_power_meter";
  }
  return discovery;
}

}  // namespace

extern const SourceType grace_source{
    .name = "grace",
    .description = "NVIDIA Grace module and socket power",
    .discover = discover_grace,
};

}  // namespace jobwatt::measure
