#include "cli/sensor_listing.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/report/phrases.hpp"
#include "views/report/table.hpp"

namespace jobwatt::cli {
namespace {

const char* status_word(measure::SourceScan::Status status) {
  using enum measure::SourceScan::Status;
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

std::string reading_phrase(const measure::SourceScan::Reading& reading) {
  const recording::Series& series = reading.series;
  if (!reading.wanted) return "excluded";
  if (series.device == recording::device_name::job) return "read during a run";
  if (!reading.value) return "no reading";
  const double value = *reading.value;
  if (series.unit == "J" || series.unit == "W")
    return value > 0 ? format_si(value, "W") : "not advancing";
  if (series.quantity == recording::quantity::cpu_time)
    return fmt::format("{:.2f} CPUs busy", value);
  return views::quantity_phrase(value, series.unit) + (series.is_counter ? "/s" : "");
}

bool gives_cpu_energy(const measure::SourceScan& scan) {
  return std::ranges::any_of(scan.readings, [&](const measure::SourceScan::Reading& reading) {
    const auto device =
        std::ranges::find(scan.devices, reading.series.device, &recording::Device::name);
    const recording::DeviceKind kind =
        device == scan.devices.end() ? recording::DeviceKind::other : device->kind;
    return reading.wanted && reading.value > 0 &&
           (reading.series.unit == "J" || reading.series.unit == "W") &&
           (kind == recording::DeviceKind::cpu || kind == recording::DeviceKind::module ||
            kind == recording::DeviceKind::node);
  });
}

std::string pace_listing(const std::vector<measure::SourceScan>& scans, measure::Pace pace) {
  views::Table table{.title = pace == measure::Pace::energy ? "Energy" : "Resources",
                     .headings = {"", "", ""}};
  for (const measure::SourceScan& scan : scans) {
    if (scan.type->pace != pace) continue;
    std::string about(scan.type->description);
    if (scan.period > 0s) about += ", every " + format_seconds(to_seconds(scan.period));
    table.rows.push_back({std::string(scan.type->name), status_word(scan.status), about});
    if (!scan.problem.empty()) table.rows.push_back({"", "", "  " + scan.problem});
    for (const measure::SourceScan::Reading& reading : scan.readings) {
      if (reading.series.quantity == recording::quantity::epoch) continue;
      table.rows.push_back(
          {"", "", fmt::format("  {:<34} {}", reading.series.name(), reading_phrase(reading))});
    }
  }
  return table.text("  ");
}

}  // namespace

std::string sensor_listing(const std::vector<measure::SourceScan>& scans,
                           const Settings& settings) {
  std::string text = pace_listing(scans, measure::Pace::energy) + '\n' +
                     pace_listing(scans, measure::Pace::resource);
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
  for (const measure::SourceScan& scan : scans) {
    if (scan.remedy.empty()) continue;
    text += fmt::format("\nFor {}, ask an administrator for this, once:\n", scan.type->name);
    for (const std::string_view line : split(scan.remedy, '\n'))
      text += fmt::format("  {}\n", line);
  }
  return text;
}

}  // namespace jobwatt::cli
