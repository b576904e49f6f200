#include "measure/sources/energy/power_meter.hpp"

namespace jobwatt::measure {

void PowerMeter::add_to(FileSource& source, const Device& device, double most_watts) const {
  // A long window slides, so the value still changes about once a second.
  const std::int64_t window_ms = read_integer(hwmon.file("power1_average_interval")).value_or(0);
  // ACPI gives the window in 32 bits, and all ones mean that it is unknown.
  const Nanos window = window_ms < 0xFFFF'FFFF ? window_ms * 1ms : 0ms;
  const Nanos update_period = window > 0s && window < 1s ? window : 1s;
  // Firmware without a working meter shows 0 W. Only a small part can really draw nothing.
  const auto void_value =
      device.kind == DeviceKind::part ? std::nullopt : std::optional<std::int64_t>(0);
  const Signal signal{
      .scale = 1e-6, .update_period = update_period, .limit = most_watts, .window = window};
  source.add_file(device, power_series(device.name, signal), hwmon.file("power1_average"),
                  void_value);
}

std::vector<PowerMeter> find_power_meters(const SourceContext& context) {
  std::vector<PowerMeter> meters;
  for (const Hwmon& hwmon : find_hwmons(context, {"power_meter"})) {
    PowerMeter& meter = meters.emplace_back(PowerMeter{.hwmon = hwmon});
    const std::string label = hwmon.text("power1_oem_info");
    for (const std::string scope : {"Module", "Grace", "CPU", "SysIO"}) {
      if (const auto socket = number_between(label, scope + " Power Socket ")) {
        meter.grace_scope = scope;
        meter.socket = *socket;
      }
    }
  }
  return meters;
}

std::string power_meter_remedy() {
  return readable_remedy("power-meter", "acpi", R"(DRIVER=="power_meter")", "power1_average");
}

}  // namespace jobwatt::measure
