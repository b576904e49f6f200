#include "compat/perun/files/run_to_tree.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/parallel.hpp"
#include "base/units.hpp"
#include "settings/currencies.hpp"

namespace jobwatt::compat::perun {
namespace {

/// One host in one round.
struct HostRound {
  Node host;
  analysis::Energy energy;
  RoundCalls calls;
};

/// What is added to a measurement by assumption counts as estimated.
void add_assumed_joules(analysis::Energy& energy, double joules) {
  energy.joules += joules;
  energy.estimated_joules += joules;
  energy.estimated |= joules > 0;
}

std::vector<SensorCurve> chosen_sensors(std::vector<SensorCurve> all, const TreeOptions& options) {
  if (!options.choose_sensors) return all;
  std::vector<SensorName> names(all.size());
  std::ranges::transform(all, names.begin(), &SensorCurve::name);
  const std::vector<bool> wanted = options.choose_sensors(names);
  std::vector<SensorCurve> chosen;
  bool lacks_meter = false;
  for (std::size_t i = 0; i < all.size(); ++i) {
    lacks_meter |= !wanted[i] && all[i].resource == nullptr;
    // Without all the parts, which come first, the rest covers nothing that has a name.
    if (lacks_meter && all[i].metadata.erase(key::rest_of) > 0) all[i].energy.covers = 0;
    if (wanted[i]) chosen.push_back(std::move(all[i]));
  }
  return chosen;
}

std::string rank_list(const analysis::NodeTimeline& timeline, const RoundCalls& calls) {
  std::set<int> ranks;
  for (const auto& [name, execution] : timeline.executions) {
    if (execution.rank || execution.role == recording::Role::command)
      ranks.insert(execution.rank.value_or(0));
  }
  for (const auto& [region, callers] : calls) {
    for (const auto& [rank, made] : callers) ranks.insert(rank);
  }
  return fmt::format("[{}]", fmt::join(ranks, ", "));
}

void fill_host(HostRound& made, const std::vector<SensorCurve>& sensors,
               const std::vector<IntervalPart>& round, double overhead_watts) {
  Node& host = made.host;
  for (const SensorCurve& sensor : sensors) {
    const std::string& type = sensor.name.group;
    const auto known = std::ranges::find(host.nodes, type, &Node::id);
    Node& group = known != host.nodes.end()
                      ? *known
                      : host.nodes.emplace_back(Node{type, TreeLevel::group, type});
    group.nodes.push_back(sensor_node(sensor, round));
    if (group.nodes.back().metrics.contains("energy")) {
      made.energy.add_hardware(energy_in(sensor, round));
    }
  }
  std::ranges::for_each(host.nodes, &Node::add_up);
  host.add_up();
  double seconds = 0;
  for (const IntervalPart& piece : round) seconds += piece.span.seconds();
  host.metrics["runtime"] = Metric::of({"s"}, seconds, "max");
  if (made.energy.available()) {
    add_assumed_joules(made.energy, overhead_watts * seconds);
    host.metrics["energy"] = Metric::of({"J"}, made.energy.joules);
    host.metrics["power"] = Metric::of({"W"}, made.energy.joules / seconds);
  }
  host.state_basis(made.energy);
}

std::map<std::size_t, HostRound> host_rounds(const analysis::NodeSummary& node,
                                             const analysis::NodeTimeline& timeline,
                                             const TreeOptions& options) {
  const std::vector<SensorCurve> sensors = chosen_sensors(sensors_of(node, timeline), options);
  const auto rounds = rounds_of(timeline);
  std::map<std::size_t, RoundCalls> calls;
  if (!options.calls) calls = calls_on(node, timeline, rounds);
  std::map<std::size_t, HostRound> made;
  for (const auto& [number, round] : rounds) {
    const Metadata metadata{{"mpi_ranks", rank_list(timeline, calls[number])}};
    made[number] = {.host = {node.header.node.host, TreeLevel::host, {}, metadata},
                    .calls = std::move(calls[number])};
    fill_host(made[number], sensors, round, options.factors.overhead_watts);
  }
  return made;
}

/// Returns the round's energy.
analysis::Energy fill_round(Node& round, std::vector<HostRound> hosts, const Settings& factors,
                            RoundCalls calls) {
  analysis::Energy energy;
  for (HostRound& each : hosts) {
    round.nodes.push_back(std::move(each.host));
    energy.add_elsewhere(each.energy);
    for (const auto& [region, ranks] : each.calls) {
      for (const auto& [rank, more] : ranks) {
        Calls& sum = calls[region][rank];
        sum.count += more.count;
        sum.seconds += more.seconds;
        sum.edges.insert(sum.edges.end(), more.edges.begin(), more.edges.end());
      }
    }
  }
  round.add_up();
  add_regions(round, calls);
  if (energy.available()) {
    add_assumed_joules(energy, energy.joules * (factors.pue - 1));
    const double kwh = energy.joules / joules_per_kwh;
    round.metrics["energy"] = Metric::of({"J"}, energy.joules);
    round.metrics["money"] = Metric::of({.fill = 0}, kwh * factors.price);
    round.metrics["co2"] = Metric::of({.unit = "g", .fill = 0}, kwh * factors.carbon_intensity);
  }
  round.state_basis(energy);
  return energy;
}

/// As the run spelled it, which is "€" for perun's own, unless the price is now in another
/// currency.
std::string price_unit_of(const analysis::RunSummary& run, const Settings& factors) {
  const std::string recorded = restore_settings(run.header.settings, {}).currency;
  return currency_code(recorded) == factors.currency ? recorded : factors.currency;
}

/// With every key that perun's own reports look for.
Metadata run_metadata(const analysis::RunSummary& run, const analysis::Timelines& timelines,
                      const TreeOptions& options) {
  const Settings& factors = options.factors;
  const auto number = [](double value) { return fmt::format("{}", value); };
  Metadata metadata = options.configuration;
  metadata.insert({{"app_name", options.app},
                   {"execution_dt", local_time_text(timelines.origin())},
                   {"perun_version", fmt::format("jobwatt {}", version())},
                   {key::run, run.id()},
                   {key::state, std::string(to_string(run.state))},
                   {"post-processing.power_overhead", number(factors.overhead_watts)},
                   {"post-processing.pue", number(factors.pue)},
                   {"post-processing.emissions_factor", number(factors.carbon_intensity)},
                   {"post-processing.price_factor", number(factors.price)},
                   {"post-processing.price_unit", price_unit_of(run, factors)},
                   {"monitor.sampling_period", number(to_seconds(timelines.step()))},
                   {"benchmarking.metrics", "runtime,energy"},
                   {"benchmarking.region_metrics", "runtime,power"},
                   {"benchmarking.units.joule", "k"},
                   {"benchmarking.units.second", ""},
                   {"benchmarking.units.percent", ""},
                   {"benchmarking.units.watt", ""},
                   {"benchmarking.units.byte", "G"}});
  if (run.exit_code) metadata[key::exit_code] = std::to_string(*run.exit_code);
  if (run.signal) metadata[key::signal] = std::to_string(*run.signal);
  if (run.missing_nodes > 0) metadata["jobwatt.missing_nodes"] = std::to_string(run.missing_nodes);
  return metadata;
}

}  // namespace

Metadata host_metadata(const recording::NodeInfo& node) {
  return {{"perun_version", fmt::format("jobwatt {}", version())},
          {"platform", node.kernel},
          {"hostname", node.host},
          {"processor", node.cpu_model},
          {"core_count", std::to_string(node.cpus)}};
}

Node tree_of(const analysis::RunSummary& run, const TreeOptions& options) {
  const analysis::Timelines timelines(run, {.step = options.step, .marks = false});
  std::vector<std::map<std::size_t, HostRound>> by_host(run.nodes.size());
  for_each_in_parallel(run.nodes.size(), "Reading nodes", [&](std::size_t i) {
    if (run.nodes[i].header.node.measured) {
      by_host[i] = host_rounds(run.nodes[i], timelines.of(i), options);
    }
  });
  std::map<std::size_t, std::vector<HostRound>> by_round;
  for (auto& rounds : by_host) {
    for (auto& [number, host] : rounds) by_round[number].push_back(std::move(host));
  }
  if (by_round.empty()) throw Error(fmt::format("run {} has no measured round", run.id()));

  Node tree{safe_name(options.run_id), TreeLevel::run, {}, run_metadata(run, timelines, options)};
  analysis::Energy energy;
  for (auto& [number, hosts] : by_round) {
    Node& round = tree.nodes.emplace_back(
        Node{std::to_string(number), TreeLevel::round, {}, host_metadata(run.header.node)});
    const bool has_calls = options.calls && options.calls->contains(number);
    energy.add_elsewhere(fill_round(round, std::move(hosts), options.factors,
                                    has_calls ? options.calls->at(number) : RoundCalls()));
  }
  tree.metadata["n_runs"] = std::to_string(tree.nodes.size());
  tree.add_up();
  tree.state_basis(energy);
  return tree;
}

}  // namespace jobwatt::compat::perun
