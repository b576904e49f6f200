#include "cli/sensor_listing.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/report/phrases.hpp"
#include "views/report/table.hpp"

namespace jobwatt {
namespace {

const char* status_word(SourceScan::Status status) {
  using enum SourceScan::Status;
  switch (status) {
    case found:
      return "found";
    case denied:
      return "DENIED";
    case excluded:
      return "excluded";
    case hung:
      return "HUNG";
    case absent:
      break;
  }
  return "absent";
}

std::string reading_phrase(const SourceScan::Reading& reading) {
  const Series& series = reading.series;
  if (!reading.wanted) return "excluded";
  if (series.device == device_name::job) return "read during a run";
  if (!reading.value) return "no reading";
  const double value = *reading.value;
  if (series.unit == "J" || series.unit == "W")
    return value > 0 ? format_si(value, "W") : "not advancing";
  if (series.quantity == quantity::cpu_time) return fmt::format("{:.2f} CPUs busy", value);
  return quantity_phrase(value, series.unit) + (series.is_counter ? "/s" : "");
}

bool gives_cpu_energy(const SourceScan& scan) {
  return std::ranges::any_of(scan.readings, [&](const SourceScan::Reading& reading) {
    const auto device = std::ranges::find(scan.devices, reading.series.device, &Device::name);
    const DeviceKind kind = device == scan.devices.end() ? DeviceKind::other : device->kind;
    return reading.wanted && reading.value > 0 &&
           (reading.series.unit == "J" || reading.series.unit == "W") &&
           (kind == DeviceKind::cpu || kind == DeviceKind::module || kind == DeviceKind::node);
  });
}

std::string pace_listing(const std::vector<SourceScan>& scans, Pace pace) {
  Table table{.title = pace == Pace::energy ? "Energy" : "Resources", .headings = {"", "", ""}};
  for (const SourceScan& scan : scans) {
    if (scan.type->pace != pace) continue;
    std::string about(scan.type->description);
    if (scan.period > 0s) about += ", every " + format_seconds(to_seconds(scan.period));
    table.rows.push_back({std::string(scan.type->name), status_word(scan.status), about});
    if (!scan.problem.empty()) table.rows.push_back({"", "", "  " + scan.problem});
    for (const SourceScan::Reading& reading : scan.readings) {
      if (reading.series.quantity == quantity::epoch) continue;
      table.rows.push_back(
          {"", "", fmt::format("  {:<34} {}", reading.series.name(), reading_phrase(reading))});
    }
  }
  return table.text("  ");
}

}  // namespace

std::string sensor_listing(const std::vector<SourceScan>& scans, const Settings& settings) {
  std::string text = pace_listing(scans, Pace::energy) + '\n' + pace_listing(scans, Pace::resource);
  if (!std::ranges::any_of(scans, gives_cpu_energy)) {
    text += !settings.estimate
                ? "\nNo sensor gives CPU energy here, and the estimate is turned off.\n"
                : fmt::format(
                      "\nNo sensor gives CPU energy here, so it is estimated: {} W for each idle "
                      "CPU and "
                      "{} W for each busy one,\nwithin a factor of {}.\n",
                      settings.estimate_idle_watts, settings.estimate_busy_watts,
                      settings.estimate_range);
  }
  for (const SourceScan& scan : scans) {
    if (scan.remedy.empty()) continue;
    text += fmt::format("\nFor {}, ask an administrator for this, once:\n", scan.type->name);
    for (const std::string_view line : split(scan.remedy, '\n'))
      text += fmt::format("  {}\n", line);
  }
  return text;
}

}  // namespace jobwatt
