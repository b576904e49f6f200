#include "measure/sampler/survey.hpp"

#include <future>
#include <thread>

#include "base/error.hpp"
#include "measure/sampler/plan.hpp"

namespace jobwatt {
namespace {

using Status = SourceSurvey::Status;

std::optional<double> surveyed_value(const Series& series, std::int64_t first, std::int64_t second,
                                     Nanos between) {
  if (second == no_reading) return std::nullopt;
  if (!series.is_counter) return static_cast<double>(second) * series.scale;
  if (first == no_reading || (second < first && series.range == 0)) return std::nullopt;
  const std::int64_t gain = second - first + (second < first ? series.range : 0);
  return static_cast<double>(gain) * series.scale / to_seconds(between);
}

SourceSurvey survey_one(const SourceType& type, const Settings& settings, Nanos pause) {
  const Discovery found = type.discover(source_context(settings, scope::allocation));
  SourceSurvey survey{.type = &type, .problem = found.problem, .remedy = found.remedy};
  if (!found.source) {
    survey.status = found.denied ? Status::denied : Status::absent;
    return survey;
  }
  survey.status = Status::found;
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
  if (survey.problem.empty()) survey.problem = second.failure();
  const Catalog& catalog = found.source->catalog();
  survey.period = reading_period(settings, type.pace, catalog.series);
  survey.devices = catalog.devices;
  for (SeriesIndex i = 0; i < catalog.series.size(); ++i) {
    Series series = catalog.series[i];
    series.source = type.name;
    survey.readings.push_back({series, series_is_wanted(settings, series),
                               surveyed_value(series, first.value(i), second.value(i), between)});
  }
  return survey;
}

}  // namespace

std::vector<SourceSurvey> survey_sources(const Settings& settings, Nanos pause) {
  std::vector<std::future<SourceSurvey>> results;
  for (const SourceType& type : source_types()) {
    std::packaged_task<SourceSurvey()> task([&type, settings, pause] {
      if (source_is_wanted(settings, type.name)) return survey_one(type, settings, pause);
      return SourceSurvey{
          .type = &type, .status = Status::excluded, .problem = "left out by a filter"};
    });
    results.push_back(task.get_future());
    std::thread(std::move(task)).detach();
  }
  const Deadline deadline = after(10s);
  std::vector<SourceSurvey> surveys;
  for (const SourceType& type : source_types()) {
    std::future<SourceSurvey>& result = results[surveys.size()];
    const bool answered = result.wait_until(deadline) == std::future_status::ready;
    surveys.push_back(answered ? result.get()
                               : SourceSurvey{.type = &type,
                                              .status = Status::hung,
                                              .problem = "no answer within 10 s"});
  }
  return surveys;
}

NodeSummary survey_node(const Settings& settings) {
  NodeSummary node{.header = make_header({.settings = settings})};
  for (const SourceSurvey& survey : survey_sources(settings, 0s)) {
    if (survey.type->pace != Pace::energy) continue;
    for (const Device& device : survey.devices) node.devices.push_back({.device = device});
  }
  return node;
}

}  // namespace jobwatt
