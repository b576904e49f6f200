#include "cli/sensor_listing.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/report/phrases.hpp"
#include "views/report/table.hpp"

namespace jobwatt {
namespace {

const char* status_word(SourceSurvey::Status status) {
  using enum SourceSurvey::Status;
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

std::string reading_phrase(const SourceSurvey::Reading& reading) {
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

bool gives_cpu_energy(const SourceSurvey& survey) {
  return std::ranges::any_of(survey.readings, [&](const SourceSurvey::Reading& reading) {
    const auto device = std::ranges::find(survey.devices, reading.series.device, &Device::name);
    const DeviceKind kind = device == survey.devices.end() ? DeviceKind::other : device->kind;
    return reading.wanted && reading.value > 0 &&
           (reading.series.unit == "J" || reading.series.unit == "W") &&
           (kind == DeviceKind::cpu || kind == DeviceKind::module || kind == DeviceKind::node);
  });
}

std::string pace_listing(const std::vector<SourceSurvey>& surveys, Pace pace) {
  Table table{.title = pace == Pace::energy ? "Energy" : "Resources", .headings = {"", "", ""}};
  for (const SourceSurvey& survey : surveys) {
    if (survey.type->pace != pace) continue;
    std::string about(survey.type->description);
    if (survey.period > 0s) about += ", every " + format_seconds(to_seconds(survey.period));
    table.rows.push_back({std::string(survey.type->name), status_word(survey.status), about});
    if (!survey.problem.empty()) table.rows.push_back({"", "", "  " + survey.problem});
    for (const SourceSurvey::Reading& reading : survey.readings) {
      if (reading.series.quantity == quantity::epoch) continue;
      table.rows.push_back(
          {"", "", fmt::format("  {:<34} {}", reading.series.name(), reading_phrase(reading))});
    }
  }
  return table.text("  ");
}

}  // namespace

std::string sensor_listing(const std::vector<SourceSurvey>& surveys, const Settings& settings) {
  std::string text =
      pace_listing(surveys, Pace::energy) + '\n' + pace_listing(surveys, Pace::resource);
  if (!std::ranges::any_of(surveys, gives_cpu_energy)) {
    text += !settings.estimate
                ? "\nNo sensor gives CPU energy here, and the estimate is turned off.\n"
                : fmt::format(
                      "\nNo sensor gives CPU energy here, so it is estimated: {} W for each idle "
                      "CPU and "
                      "{} W for each busy one,\nwithin a factor of {}.\n",
                      settings.estimate_idle_watts, settings.estimate_busy_watts,
                      settings.estimate_range);
  }
  for (const SourceSurvey& survey : surveys) {
    if (survey.remedy.empty()) continue;
    text += fmt::format("\nFor {}, ask an administrator for this, once:\n", survey.type->name);
    for (const std::string_view line : split(survey.remedy, '\n'))
      text += fmt::format("  {}\n", line);
  }
  return text;
}

}  // namespace jobwatt
