#include <cmath>

#include "base/text.hpp"
#include "measure/sources/common/describe.hpp"
#include "measure/sources/common/sensor_file.hpp"

namespace jobwatt::measure {
namespace {

/// ACPI caches a reading for a second, and firmware is often slower still.
constexpr Signal battery_signal{.scale = 1e-6, .update_period = 1s, .limit = 1000};

/// Drivers disagree on the sign of a discharge.
std::optional<double> microwatts_of(const fs::path& battery) {
  const auto size_of = [&](const char* file) -> std::optional<double> {
    const std::optional<double> value = parse_real(read_trimmed(battery / file).value_or(""));
    return value ? std::optional(std::abs(*value)) : std::nullopt;
  };
  if (const auto power = size_of("power_now")) return power;
  const auto microamperes = size_of("current_now");
  const auto microvolts = size_of("voltage_now");
  if (!microamperes || !microvolts) return std::nullopt;
  return *microamperes * *microvolts / 1e6;
}

/// A laptop's batteries as one meter, since it empties them in turn.
class BatterySource : public Source {
 public:
  BatterySource(std::vector<fs::path> batteries, std::vector<fs::path> chargers)
      : batteries_(std::move(batteries)), chargers_(std::move(chargers)) {
    add_device({.name = "battery", .kind = DeviceKind::node, .preference = 5});
    add_series(power_series("battery", battery_signal));
  }

  /// Nothing unless the batteries alone supply the machine.
  std::optional<double> microwatts() const {
    // A weak charger and a battery can supply it together.
    for (const fs::path& charger : chargers_) {
      if (read_integer(charger / "online") > 0) return std::nullopt;
    }
    double sum = 0;
    for (const fs::path& battery : batteries_) {
      if (read_trimmed(battery / "status") != "Discharging") continue;
      const std::optional<double> own = microwatts_of(battery);
      if (!own) return std::nullopt;
      sum += *own;
    }
    return sum > 0 && sum < 1e15 ? std::optional(sum) : std::nullopt;
  }

  void read(Sample& sample) override {
    if (const std::optional<double> power = microwatts()) {
      sample.set(0, std::llround(*power));
    } else {
      sample.fail("the battery is not what supplies the machine now");
    }
  }

 private:
  std::vector<fs::path> batteries_;
  std::vector<fs::path> chargers_;
};

Discovery discover_battery(const SourceContext& context) {
  const fs::path root = context.sysfs / "class/power_supply";
  std::vector<fs::path> batteries;
  std::vector<fs::path> chargers;
  for (const std::string& name : list_folder(root)) {
    // A mouse has a battery too.
    if (read_trimmed(root / name / "scope") == "Device") continue;
    (read_trimmed(root / name / "type") == "Battery" ? batteries : chargers).push_back(root / name);
  }
  if (batteries.empty()) return {.problem = "no battery in " + root.native()};
  auto source = std::make_unique<BatterySource>(std::move(batteries), std::move(chargers));
  if (source->microwatts()) return {.source = std::move(source)};
  return {.problem = "the battery measures only while it discharges",
          .advice = "unplug the charger, and the battery measures the whole machine"};
}

}  // namespace

extern const SourceType battery_source{
    .name = "battery",
    .description = "A laptop's power, while its battery discharges",
    .discover = discover_battery,
};

}  // namespace jobwatt::measure
