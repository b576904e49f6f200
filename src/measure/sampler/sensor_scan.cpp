#include "measure/sampler/sensor_scan.hpp"

#include <future>
#include <thread>

#include "base/error.hpp"
#include "measure/sampler/plan.hpp"

namespace jobwatt::measure {
namespace {

using Status = SourceScan::Status;

std::optional<double> scanned_value(const recording::Series& series, std::int64_t first,
                                    std::int64_t second, Nanos between) {
  if (second == recording::no_reading) return std::nullopt;
  if (!series.is_counter) return static_cast<double>(second) * series.scale;
  if (first == recording::no_reading || (second < first && series.range == 0)) return std::nullopt;
  const std::int64_t gain = second - first + (second < first ? series.range : 0);
  return static_cast<double>(gain) * series.scale / to_seconds(between);
}

SourceScan scan_one(const SourceType& type, const Settings& settings, Nanos pause) {
  const Discovery found = type.discover(source_context(settings, recording::scope::allocation));
  SourceScan scan{
      .type = &type, .problem = found.problem, .remedy = found.remedy, .advice = found.advice};
  if (!found.source) {
    scan.status = found.denied ? Status::denied : Status::absent;
    return scan;
  }
  scan.status = Status::found;
  Sample first;
  Sample second;
  Nanos between = 1s;
  try {
    found.source->read(first);
    const Instant start = BootClock::now();
    std::this_thread::sleep_for(pause);
    found.source->read(second);
    between = BootClock::now() - start;
  } catch (const Error& error) {
    second.fail(error.what());
  }
  if (scan.problem.empty()) scan.problem = second.failure();
  const SourceCatalog& catalog = found.source->catalog();
  scan.period = reading_period(settings, type.pace, catalog.series);
  scan.devices = catalog.devices;
  for (SeriesIndex i = 0; i < catalog.series.size(); ++i) {
    recording::Series series = catalog.series[i];
    series.source = type.name;
    scan.readings.push_back({series, series_is_wanted(settings, series),
                             scanned_value(series, first.value(i), second.value(i), between)});
  }
  return scan;
}

}  // namespace

std::vector<SourceScan> scan_sources(const Settings& settings, Nanos pause) {
  std::vector<std::future<SourceScan>> results;
  for (const SourceType& type : sensor_types()) {
    std::packaged_task<SourceScan()> task([&type, settings, pause] {
      if (source_is_wanted(settings, type.name)) return scan_one(type, settings, pause);
      return SourceScan{
          .type = &type, .status = Status::excluded, .problem = "left out by a filter"};
    });
    results.push_back(task.get_future());
    std::thread(std::move(task)).detach();
  }
  const Deadline deadline = after(10s);
  std::vector<SourceScan> scans;
  for (const SourceType& type : sensor_types()) {
    std::future<SourceScan>& result = results[scans.size()];
    const bool answered = result.wait_until(deadline) == std::future_status::ready;
    scans.push_back(answered ? result.get()
                             : SourceScan{.type = &type,
                                          .status = Status::hung,
                                          .problem = "no answer within 10 s"});
  }
  return scans;
}

analysis::NodeSummary scan_node(const Settings& settings) {
  analysis::NodeSummary node{.header = make_header({.settings = settings})};
  for (const SourceScan& scan : scan_sources(settings, 0s)) {
    if (scan.type->pace != Pace::energy) continue;
    for (const recording::Device& device : scan.devices) node.devices.push_back({.device = device});
  }
  return node;
}

}  // namespace jobwatt::measure
