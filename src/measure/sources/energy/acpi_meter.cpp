#include <fmt/format.h>

#include "base/text.hpp"
#include "measure/sources/energy/power_meter.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

Discovery discover_acpi_meter(const SourceContext& context) {
  std::vector<PowerMeter> meters = find_power_meters(context);
  std::erase_if(meters, [](const PowerMeter& meter) { return !meter.grace_scope.empty(); });
  const bool alone = meters.size() == 1;

  auto source = std::make_unique<FileSource>();
  for (std::size_t i = 0; i < meters.size(); ++i) {
    const Device device{.name = alone ? "node" : fmt::format("meter-{}", i),
                        .kind = alone ? DeviceKind::node : DeviceKind::other,
                        .model = printable(meters[i].hwmon.text("power1_oem_info")),
                        .preference = 10};
    meters[i].add_to(*source, device, most_watts::node);
  }
  Discovery discovery = FileSource::conclude(
      std::move(source), no_hwmon(context, "power_meter of the node"), power_meter_remedy());
  if (!alone && discovery.problem.empty()) {
    discovery.problem =
        fmt::format("the firmware does not say what its {} power meters cover, so none is counted",
                    meters.size());
  }
  return discovery;
}

}  // namespace

extern const SourceType acpi_meter_source{
    .name = "acpi-meter",
    .description = "Node power from the firmware (ACPI)",
    .discover = discover_acpi_meter,
};

}  // namespace jobwatt::measure
