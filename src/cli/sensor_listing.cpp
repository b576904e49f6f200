#include "cli/sensor_listing.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "analysis/estimate.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "measure/sampler/plan.hpp"
#include "views/report/phrases.hpp"
#include "views/report/table.hpp"
#include "views/report/wrapping.hpp"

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

/// The one thing that would most improve this user's figures here.
std::string next_step(const std::vector<measure::SourceScan>& scans,
                      const recording::PowerCurve& curve, const Settings& settings) {
  const bool has_cpu_energy = std::ranges::any_of(scans, gives_cpu_energy);
  for (const measure::SourceScan& scan : scans) {
    if (!has_cpu_energy && !scan.advice.empty()) return scan.advice;
  }
  for (const measure::SourceScan& scan : scans) {
    if (scan.remedy.empty() || (has_cpu_energy && !scan.type->reads_gpus)) continue;
    return fmt::format("ask an administrator for the command above for {}{}", scan.type->name,
                       has_cpu_energy ? "" : R"(, or to run "jobwatt calibrate" once)");
  }
  // Only a curve from a TDP is a guess that a meter would mend.
  if (!has_cpu_energy && curve.tdp_watts) {
    if (contains(curve.basis, "virtual machine")) {
      return R"(a virtual machine has no meter, so measure on its host, or add the host's readings with "jobwatt import --into RUN")";
    }
    return R"(read a smart plug with --meter-command, add a meter's log or your site's Prometheus with "jobwatt import --into RUN", or run "jobwatt calibrate" once where a meter works)";
  }
  if (std::ranges::none_of(carbon_settings,
                           [&](std::string_view name) { return settings.is_chosen(name); })) {
    return R"(name your country for the carbon factor, as in: jobwatt run --country FR -- PROGRAM)";
  }
  return "measure a job with: jobwatt run -- PROGRAM";
}

}  // namespace

std::string sensor_listing(const std::vector<measure::SourceScan>& scans,
                           const Settings& settings) {
  std::string text = pace_listing(scans, measure::Pace::energy) + '\n' +
                     pace_listing(scans, measure::Pace::resource);
  const recording::NodeInfo node = measure::describe_node(settings);
  const analysis::EstimateModel estimate = analysis::EstimateModel::of(node, settings);
  if (!std::ranges::any_of(scans, gives_cpu_energy)) {
    text += !settings.estimate
                ? "\nNo sensor gives CPU energy here, and the estimate is turned off.\n"
                : fmt::format(
                      "\nNo sensor gives CPU energy here, so it is estimated:\n{} when idle and {} "
                      "when busy, within a factor of {}.\n{}",
                      format_si(estimate.curve.idle_watts, "W"),
                      format_si(estimate.curve.full_watts, "W"), estimate.curve.range,
                      views::wrap("", fmt::format("That rests on {}.", estimate.curve.basis)));
  }
  for (const measure::SourceScan& scan : scans) {
    if (scan.remedy.empty()) continue;
    text += fmt::format("\nFor {}, ask an administrator for this, once:\n", scan.type->name);
    for (const std::string_view line : split(scan.remedy, '\n'))
      text += fmt::format("  {}\n", line);
  }
  return text + '\n' + views::wrap("Next step: ", next_step(scans, estimate.curve, settings) + '.');
}

}  // namespace jobwatt::cli
