#include "compat/perun/command/commands.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "compat/perun/command/live_feed.hpp"
#include "compat/perun/command/monitor.hpp"
#include "compat/perun/command/monitoring.hpp"
#include "compat/perun/files/app_file.hpp"
#include "compat/perun/files/perun_files.hpp"
#include "compat/perun/files/run_to_tree.hpp"
#include "compat/perun/files/views.hpp"
#include "measure/sampler/sensor_scan.hpp"
#include "views/report/phrases.hpp"

namespace jobwatt::compat::perun {
namespace {

constexpr int exit_refused = 125;

/// Each sensor with its unit, by back end and name.
using SensorList =
    std::map<std::pair<std::string, std::string>, std::pair<SensorName, std::string>>;

void add_sensor(SensorList& list, const SensorName& name, std::string_view unit) {
  list.try_emplace({name.backend, name.id}, name, unit);
}

/// Returns whether the meter covers a processor.
bool add_meter(SensorList& list, recording::Device device, const recording::Series& series) {
  device.source = series.source;
  const SensorName name = meter_name(device);
  const bool is_wider =
      device.kind == recording::DeviceKind::node || device.kind == recording::DeviceKind::module;
  if (is_wider) {
    const std::string rest = fmt::format("other_rest_of_{}", to_string(device.kind));
    add_sensor(list, {rest, name.backend, "other"}, "W");
  }
  if (name.group != "other") add_sensor(list, name, name.group == "gpu" ? "W" : series.unit);
  return is_wider || name.group == "cpu";
}

SensorList list_sensors(const Settings& settings) {
  SensorList list;
  bool covers_processor = false;
  for (const measure::SourceScan& scan : measure::scan_sources(settings, 0s)) {
    for (const measure::SourceScan::Reading& reading : scan.readings) {
      const recording::Series& series = reading.series;
      if (!reading.wanted) continue;
      if (const Resource* resource = resource_of(series)) {
        add_sensor(list, resource->name(series), resource->unit);
      }
      const auto found = std::ranges::find(scan.devices, series.device, &recording::Device::name);
      if (found == scan.devices.end() || (series.unit != "J" && series.unit != "W")) continue;
      covers_processor |= add_meter(list, *found, series);
    }
  }
  if (!covers_processor && settings.estimate) {
    add_sensor(list, {"cpu_estimate", "estimate", "cpu"}, "W");
  }
  return list;
}

std::string sensor_table(const Arguments& arguments, const Configuration& configuration,
                         const Environment& environment) {
  const bool active = arguments.switches.contains("active");
  const bool by_rank = active || arguments.switches.contains("by_rank");
  const std::optional<run::Launch> launch =
      detect_launch(environment, run::SchedulerJob::of(environment));
  const int rank = launch ? launch->rank : 0;
  if (!by_rank && rank != 0) return "";
  const Configuration applied = active ? configuration : Configuration();
  const SensorFilter filter(applied);
  const SensorList list = list_sensors(settings_for(applied, filter, environment));
  std::vector<SensorName> names;
  for (const auto& [order, sensor] : list) names.push_back(sensor.first);
  const std::vector<bool> wanted = filter.choose(names);
  std::vector<std::vector<std::string>> rows{{"Sensor", "Source", "Device", "Unit"}};
  for (std::size_t i = 0; const auto& [order, sensor] : list) {
    const auto& [name, unit] = sensor;
    if (wanted[i++])
      rows.push_back({name.id, name.backend, "DeviceType." + metric_name(name.group), unit});
  }
  return fmt::format("{}{}\n", by_rank ? fmt::format("RANK {}:\n", rank) : "", pipe_table(rows));
}

std::string host_json(const Environment& environment) {
  const std::optional<run::Launch> launch =
      detect_launch(environment, run::SchedulerJob::of(environment));
  if (launch && launch->local_rank.value_or(launch->rank) != 0) return "";
  const Settings settings = settings_for({}, SensorFilter({}), environment);
  const recording::NodeInfo node = measure::describe_node(settings);
  Json host;
  for (const auto& [name, text] : host_metadata(node)) host[name] = text;
  host["core_count"] = node.cpus;
  host["backends"] = Json::object();
  for (const auto& [order, sensor] : list_sensors(settings)) {
    host["backends"][sensor.first.backend]["sensors"].push_back(sensor.first.id);
  }
  Json hosts;
  hosts[node.host] = std::move(host);
  return json_text(hosts, {.indent = 4, .is_ascii = true}) + '\n';
}

void export_file(const Arguments& arguments, const views::Output& out) {
  if (arguments.operands.size() != 2) {
    throw UsageError("name a file and a format: jobwatt perun export perun_results/train.hdf5 csv");
  }
  const fs::path file = arguments.operands[0];
  const std::string format = lower_case(arguments.operands[1]);
  if (format == "pickle") throw UsageError(no_pickle(file));
  if (!is_view(format) && format != "hdf5") {
    throw UsageError(
        fmt::format(R"(there is no format "{}"; there are text, json, hdf5, csv and bench)",
                    printable(format)));
  }
  if (file.extension() == ".pkl") {
    throw UsageError(fmt::format(
        R"(a pickle can run any code, so jobwatt loads none; if you trust {0}, run "perun export {0} hdf5")",
        file.native()));
  }
  Node app = read_app_file(file);
  const auto chosen = std::ranges::find(arguments.choices, "run_id", &Choice::key);
  const Node& run = find_run(app, chosen == arguments.choices.end() ? "" : chosen->value);
  const fs::path folder = file.has_parent_path() ? file.parent_path() : ".";
  if (!is_view(format)) {
    const fs::path target = folder / (safe_name(app.id) + ".hdf5");
    std::error_code absent;
    if (!fs::equivalent(file, target, absent)) accumulate(target, app.id, app.nodes);
    out(printable(views::path_phrase(target)) + '\n');
    return;
  }
  formats::OutputFolder beside(folder);
  write_view(format, app, run, beside);
  for (const fs::path& written : beside.commit())
    out(printable(views::path_phrase(written)) + '\n');
}

void run_subcommand(const Arguments& arguments, const views::Output& out) {
  const std::string& name = arguments.subcommand;
  const Environment environment = Environment::current();
  const auto configuration = [&] {
    return Configuration(arguments.configuration_file, environment, arguments.choices);
  };
  if (name == "monitor") {
    monitor(arguments, configuration());
  } else if (name == "attach") {
    attach(arguments, configuration());
  } else if (name == "export") {
    export_file(arguments, out);
  } else if (name == "live") {
    const Nanos since(parse_integer(arguments.operands.at(1)).value_or(0));
    feed_samples(arguments.operands.at(0), Instant(since), out);
  } else if (!arguments.operands.empty()) {
    throw UsageError(fmt::format(R"(perun {} takes no argument such as "{}")", name,
                                 printable(arguments.operands.front())));
  } else if (name == "showconf") {
    out((arguments.switches.contains("default") ? Configuration() : configuration()).ini());
  } else {
    out(name == "sensors" ? sensor_table(arguments, configuration(), environment)
                          : host_json(environment));
  }
}

}  // namespace

int run_command_line(const std::vector<std::string>& words, const views::Output& out) try {
  const Arguments arguments = parse_arguments(words);
  if (arguments.switches.contains("version")) {
    out(fmt::format("jobwatt {}\n", version()));
  } else if (arguments.switches.contains("help") || arguments.subcommand.empty()) {
    out(help_text(arguments.subcommand));
  } else {
    run_subcommand(arguments, out);
  }
  return 0;
} catch (const std::exception& error) {
  // As with "jobwatt run", a refusal must not look like the application's own failure.
  if (std::ranges::count(words, "monitor") == 0) throw;
  print_message(error.what());
  return exit_refused;
}

}  // namespace jobwatt::compat::perun
