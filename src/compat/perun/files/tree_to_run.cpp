#include "compat/perun/files/tree_to_run.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "compat/perun/files/host_series.hpp"
#include "formats/common/importing.hpp"
#include "formats/common/span_marks.hpp"
#include "settings/settings.hpp"

namespace jobwatt::compat::perun {
namespace {

constexpr Nanos pause_between_rounds = 1ms;

/// One host, over all rounds.
struct ImportedHost {
  HostSeries series;
  std::vector<recording::Execution> executions;
  std::vector<recording::Marks> marks;
  formats::SpanMarks marker;
  double unmeasured_s = 0;  ///< For which regions went on after the last reading.
  bool lacks_calls = false;
};

/// The seconds at which a host was read, from 0 to the end of its round.
std::vector<double> reading_times(const Node& host) {
  std::vector<double> longest{0};
  for (const auto& [sensor, raw] : host.sensors()) {
    std::vector<double> times{0};
    for (const double step : raw.timesteps.values) {
      const double time = step * raw.timesteps.format.magnitude;
      if (time > times.back() + 1e-6) times.push_back(time);
    }
    if (times.back() > longest.back()) longest = std::move(times);
  }
  const auto runtime = host.metrics.find("runtime");
  if (longest.size() == 1 && runtime != host.metrics.end() && runtime->second.value > 0) {
    longest.push_back(std::min(runtime->second.value, 1e7));
  }
  return longest;
}

/// A run that failed lists no ranks, and then its first host has them all.
std::vector<int> ranks_on(const Node& round, const Node& host) {
  if (host.metadata.contains("mpi_ranks") || &host != round.nodes.data()) return host.ranks();
  std::set<int> ranks{0};
  for (const auto& [id, region] : round.regions) {
    for (const auto& [rank, edges] : region.edges) ranks.insert(rank);
  }
  return {ranks.begin(), ranks.end()};
}

/// Returns when the round ended there.
Instant add_host_round(ImportedHost& made, const Node& round, const Node& host,
                       recording::Execution execution) {
  const auto at = [begin = execution.begin](double seconds) {
    return begin + std::chrono::round<std::chrono::microseconds>(from_seconds(seconds));
  };
  const std::vector<double> seconds = reading_times(host);
  const double length = seconds.back();
  std::vector<Instant> ticks(seconds.size());
  std::ranges::transform(seconds, ticks.begin(), at);
  made.series.add_round(host, execution.begin,
                        parse_integer<int>(round.text("core_count")).value_or(0));

  execution.end = execution.end.value_or(recording::ExecutionEnd());
  execution.end->time = ticks.back();
  const std::vector<int> ranks = ranks_on(round, host);
  execution.key = fmt::format("{}-{}", host.id, execution.round);
  if (ranks.empty()) made.executions.emplace_back(execution).role = recording::Role::node_only;
  std::vector<formats::MarkedSpans> processes;
  double last_edge = 0;
  for (const int rank : ranks) {
    execution.key = fmt::format("{}-{}-{}", host.id, execution.round, rank);
    execution.rank = rank;
    made.executions.push_back(execution);
    formats::MarkedSpans& process =
        processes.emplace_back(formats::MarkedSpans{{.execution = execution.key, .rank = rank}});
    for (const auto& [id, region] : round.regions) {
      if (!region.edges.contains(rank)) continue;
      const std::vector<double>& edges = region.edges.at(rank);
      made.lacks_calls |= static_cast<double>(edges.size() + 1) <
                          2 * region.calls.statistics.value_or(Statistics()).min;
      // A function that raised has a begin and no end.
      for (std::size_t i = 0; i < edges.size(); i += 2) {
        const double end = i + 1 < edges.size() ? edges[i + 1] : std::max(length, edges[i]);
        if (!(edges[i] <= end) || !std::isfinite(end)) {
          throw Error(fmt::format(R"(a call of "{}" ends before it begins)", printable(id)));
        }
        last_edge = std::max(last_edge, end);
        process.spans.push_back(
            {printable(id),
             {at(std::clamp(edges[i], 0.0, length)), at(std::clamp(end, 0.0, length))}});
      }
    }
  }
  if (last_edge > length * 1.01) made.unmeasured_s += last_edge - length;
  std::ranges::move(made.marker.marks_of(std::move(processes), ticks),
                    std::back_inserter(made.marks));
  return ticks.back();
}

/// perun 0.4 gave its price in cents, and applied its factors in the text report alone.
bool is_of_release_0_4(const Node& run) {
  return run.metadata.contains("pue") || run.metadata.contains("price_factor");
}

Settings settings_of(const Node& run) {
  Settings settings;
  const auto take = [&](const char* setting, const char* name,
                        const std::optional<std::string>& text, std::string_view unit = {}) {
    if (!text || text->empty()) return;
    apply_setting(settings, *find_setting(setting), *text + std::string(unit),
                  {Precedence::recorded, name});
  };
  for (const auto& [setting, option] : factor_options) {
    take(setting, option, run.setting("post-processing", option));
  }
  if (is_of_release_0_4(run) && run.setting("post-processing", "price_factor"))
    settings.price /= 100;
  for (const char* option : {"sampling_rate", "sampling_period"}) {
    take("period", option, run.setting("monitor", option), "s");
  }
  return settings;
}

/// The run's energy before perun's factors, by each level of the tree that has it.
std::vector<double> stated_totals(const Node& run, const Settings& factors) {
  double of_rounds = 0;
  double of_hosts = 0;
  double overhead = 0;
  for (const Node& round : run.nodes) {
    of_rounds += round.total("energy");
    for (const Node& host : round.nodes) {
      of_hosts += host.total("energy");
      if (host.metrics.contains("power"))
        overhead += factors.overhead_watts * host.total("runtime");
    }
  }
  const double pue = is_of_release_0_4(run) ? 1 : factors.pue;
  std::vector<double> totals;
  for (const double joules : {run.total("energy") / pue, of_rounds / pue, of_hosts}) {
    if (joules > 0) totals.push_back(joules - overhead);
  }
  return totals;
}

recording::Header header_of(const Settings& settings, const std::string& app,
                            const std::string& id) {
  recording::Header header{
      .run = {.id = id, .name = printable(app), .scope = std::string(recording::scope::node)}};
  for (const auto& [name, origin] : settings.origins) {
    header.settings[name] = find_setting(name)->format(settings);
    header.chosen_settings.push_back(name);
  }
  return header;
}

formats::RecordingBuilder recording_of(recording::Header header, const ImportedHost& host) {
  host.series.describe(header);
  const std::map<std::string, int> gpus = host.series.gpus();
  header.node.gpus_installed = static_cast<int>(gpus.size());
  formats::RecordingBuilder recording(std::move(header));
  host.series.write(recording);
  for (const recording::Execution& execution : host.executions) {
    recording.add_event(execution);
    if (!gpus.empty()) recording.add_event(recording::GpuUse{execution.key, gpus});
  }
  for (const recording::Marks& marks : host.marks) recording.add_marks(marks);
  if (host.unmeasured_s > 0) {
    recording.add_event(recording::Notice{
        "imported"_warning,
        fmt::format("perun's readings end {} before its regions do, and the energy and "
                    "the durations lack that time",
                    format_seconds(host.unmeasured_s))});
  }
  if (host.lacks_calls) {
    recording.add_event(recording::Notice{
        "imported"_warning, "the file lists only some calls of its regions, and only those count"});
  }
  return recording;
}

}  // namespace

formats::ImportedRun recordings_of(const Node& run, const std::string& app, const std::string& id) {
  const std::string date = run.text("execution_dt");
  const std::optional<WallTime> started = parse_local_time(date);
  if (!started) {
    throw Error(fmt::format(R"(its execution_dt "{}" is no local time such as 2026-01-31T09:00:00)",
                            printable(date)));
  }
  const Settings settings = settings_of(run);
  recording::Header header = header_of(settings, app, id);

  std::map<std::string, ImportedHost> hosts;
  // Only jobwatt notes how a run ended, and it begins no round after one that failed.
  const recording::ExecutionEnd ending{.exit_code = parse_integer<int>(run.text(key::exit_code)),
                                       .signal = parse_integer<int>(run.text(key::signal))};
  recording::Execution execution{.begin = formats::imported_instant(*started)};
  if (ending.exit_code || ending.signal) execution.end = {.exit_code = 0};
  for (const Node& round : run.nodes) {
    if (&round == &run.nodes.back()) execution.end = ending;
    Instant end = execution.begin;
    for (const Node& host : round.nodes) {
      end = std::max(end, add_host_round(hosts[host.id], round, host, execution));
    }
    execution.begin = end + pause_between_rounds;
    ++execution.round;
  }

  formats::ImportedRun recordings;
  const Node& first = run.nodes.front();
  for (const auto& [name, host] : hosts) {
    // perun describes only the machine of rank 0.
    const bool is_described = first.text("hostname") == name;
    header.node = {.host = to_identifier(name),
                   .kernel = is_described ? printable(first.text("platform")) : "",
                   .cpu_model = is_described ? printable(first.text("processor")) : ""};
    recordings.push_back(recording_of(header, host));
  }
  if (const std::string state = run.text(key::state, "finished"); state != "finished") {
    recordings.front().add_event(recording::Notice{
        "imported"_warning,
        fmt::format("the run was {} when its file was written", printable(state))});
  }
  check_stated_totals(recordings, stated_totals(run, settings),
                      "perun's file, before its overhead and PUE,");
  return recordings;
}

}  // namespace jobwatt::compat::perun
