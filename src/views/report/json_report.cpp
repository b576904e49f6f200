#include <algorithm>
#include <functional>
#include <utility>

#include <fmt/format.h>

#include "base/parallel.hpp"
#include "views/report/assumptions.hpp"
#include "views/report/json_parts.hpp"
#include "views/report/profile_tables.hpp"
#include "views/report/report.hpp"

namespace jobwatt::views {
namespace {

Object&& add_usage(Object&& object, const std::optional<recording::Usage>& known) {
  const recording::Usage usage = known.value_or(recording::Usage{});
  return std::move(object)
      .add("cpu_s", when(known.has_value(), usage.cpu_s))
      .add("max_rss_bytes", when(known.has_value(), usage.max_rss_bytes))
      .add("read_bytes", when(known.has_value(), usage.read_bytes))
      .add("written_bytes", when(known.has_value(), usage.written_bytes));
}

const char* method_of(const analysis::DeviceSummary& summary) {
  if (summary.energy.estimated) return "estimate";
  return summary.integrated ? "power" : "counter";
}

Json device_json(const analysis::DeviceSummary& summary) {
  return Object()
      .add("name", summary.device.name)
      .add("kind", to_string(summary.device.kind))
      .add("source", summary.device.source)
      .add("model", text_or_null(summary.device.model))
      .add("within", text_or_null(summary.device.within))
      .add("method", method_of(summary))
      .add("counted", summary.counted)
      .add("energy", energy_json(summary.energy))
      .done();
}

Json series_json(const analysis::SeriesSummary& series) {
  Object object = Object().add("name", series.name).add("unit", series.unit);
  if (series.is_counter) return std::move(object).add("total", series.value).done();
  return std::move(object)
      .add("mean", series.value / series.known_s)
      .add("peak", series.peak)
      .done();
}

Json node_json(const analysis::RunSummary& run, const analysis::NodeSummary& node) {
  return add_usage(Object()
                       .add("host", node.header.node.host)
                       .add("state", to_string(node.state))
                       .add("duration_s", node.duration_s)
                       .add("energy", energy_json(node.energy))
                       .add("job_share", whole_share_json(node.share, node.energy, node.share_rule,
                                                          node.duration_s)
                                             .done())
                       .add("peak_watts", node.peak_watts),
                   node.usage)
      .add("estimate", estimate_json(run, node))
      .add("devices", array_of(node.devices, device_json))
      .add("series", array_of(node.series, series_json))
      .done();
}

Json rank_json(const analysis::RankSummary& rank) {
  return add_usage(Object()
                       .add("rank", rank.rank)
                       .add("host", rank.node->header.node.host)
                       .add("exit_code", rank.exit_code)
                       .add("signal", rank.signal)
                       .add("duration_s", rank.duration_s),
                   rank.usage)
      .done();
}

/// The mean of one figure over the rounds, of which `sum` is the sum.
Object&& add_mean_energy(Object&& object, const analysis::Energy& sum,
                         const std::optional<analysis::Spread>& joules) {
  analysis::Energy mean;
  Json relative_deviation;
  if (joules && sum.joules > 0) {
    mean = sum.scaled(joules->mean / sum.joules);
    relative_deviation = joules->deviation / joules->mean;
  }
  const auto bound = [&](double sign) {
    return energy_json(mean.available() ? mean.scaled(1 + sign * joules->half_width / mean.joules)
                                        : mean);
  };
  return std::move(object)
      .add("mean_energy", energy_json(mean))
      .add("energy_relative_deviation", relative_deviation)
      .add("mean_energy_low", bound(-1))
      .add("mean_energy_high", bound(1));
}

Json round_statistics_json(const analysis::RunSummary& run) {
  const analysis::RoundSpreads spreads = spreads_of(run.rounds, &analysis::RoundSummary::energy);
  if (!spreads.seconds) return {};
  const analysis::Spread& time = *spreads.seconds;
  return add_mean_energy(Object()
                             .add("confidence", 0.95)
                             .add("mean_duration_s", time.mean)
                             .add("duration_deviation_s", time.deviation)
                             .add("mean_duration_low_s", time.mean - time.half_width)
                             .add("mean_duration_high_s", time.mean + time.half_width),
                         run.energy, spreads.joules)
      .add("job_share", add_mean_energy(Object(), run.share, spreads_of(run.rounds).joules).done())
      .done();
}

Json plugins_json(const analysis::RunSummary& run) {
  Json plugins = Json::object();
  for (const recording::PluginResult& result : run.plugins) {
    plugins[result.name] = Object()
                               .add("output", result.output)
                               .add("state", result.state())
                               .add("nodes", result.nodes)
                               .add("missing_nodes", result.missing_nodes)
                               .add("problems", result.problems)
                               .done();
  }
  return plugins;
}

Json slurm_json(const std::optional<analysis::SlurmFigure>& slurm) {
  if (!slurm) return {};
  return Object()
      .add("plugin", slurm->plugin)
      .add("energy", energy_json(slurm->energy))
      .add("counted", slurm->is_counted)
      .done();
}

Json totals_json(const analysis::RunSummary& run, const analysis::Facility& facility) {
  Json imbalance;
  if (run.imbalance)
    imbalance = {{"highest_above_mean", run.imbalance->above_mean},
                 {"outliers", run.imbalance->outliers}};
  const auto round_json = [](const analysis::RoundSummary& round) {
    return Object()
        .add("duration_s", round.duration_s)
        .add("energy", energy_json(round.energy))
        .add("job_share", job_share_json(round.share, round.duration_s).done())
        .done();
  };
  Object totals = add_usage(headline_json(run), run.usage)
                      .add("facility", facility_json(facility))
                      .add("peak_watts", run.nodes.size() == 1 ? run.peak_node_watts : std::nullopt)
                      .add("split", split_json(run.split))
                      .add("slurm", slurm_json(run.slurm))
                      .add("command", run.header.run.command)
                      .add("launcher", text_or_null(run.header.run.launcher))
                      .add("runs", run.ids)
                      .add("launches", run.launches)
                      .add("between_runs_s", run.between_runs_s)
                      .add("other_attempts", run.other_attempts)
                      .add("missing_nodes", run.missing_nodes)
                      .add("gpus_read", run.gpus_read)
                      .add("gpus_allocated", run.gpus_allocated)
                      .add("imbalance", imbalance)
                      .add("rounds", array_of(run.rounds, round_json))
                      .add("round_statistics", round_statistics_json(run))
                      .add("regions", regions_json(run))
                      .add("unmarked", energy_json(run.marks.unmarked(run.energy)))
                      .add("timeline", {{"events", run.marks.edges},
                                        {"thinned_events", run.marks.thinned_edges}})
                      .add("counters", counters_json(run))
                      .add("plugins", plugins_json(run))
                      .add("control", control_json(run));
  return add_profile(std::move(totals), run).done();
}

/// An item on each line. They are made on all cores, and only a batch is in memory at a time.
template <class Items>
void write_array(const char* key, const Items& items, auto&& convert, const Output& out) {
  constexpr std::size_t batch = 1024;
  out(fmt::format(",\n  \"{}\": [", key));
  std::vector<std::string> lines;
  for (std::size_t first = 0; first < items.size(); first += batch) {
    lines.resize(std::min(batch, items.size() - first));
    for_each_in_parallel(lines.size(), "", [&](std::size_t i) {
      lines[i] = (first + i == 0 ? "\n    " : ",\n    ") + json_text(convert(items[first + i]));
    });
    for (const std::string& line : lines) out(line);
  }
  out(items.empty() ? "]" : "\n  ]");
}

}  // namespace

void write_json_report(const analysis::RunSummary& run, const analysis::Facility& facility,
                       const Output& out) {
  const std::string totals = json_text(totals_json(run, facility), {.indent = 2});
  out(std::string_view(totals).substr(0, totals.rfind('\n')));
  write_array("nodes", run.nodes, std::bind_front(node_json, std::cref(run)), out);
  write_array("ranks", ranks_of(run), rank_json, out);
  write_array(
      "by_run", run.parts, [](const auto& part) { return headline_json(*part).done(); }, out);
  write_array("warnings", run.warnings, warning_json, out);
  write_array("advice", advice::advise(run), finding_json, out);
  out("\n}\n");
}

std::string metadata_json(const std::vector<analysis::NodeSummary>& nodes,
                          const recording::Header& shared) {
  Json hosts = Json::object();
  for (const analysis::NodeSummary& summary : nodes) {
    const recording::NodeInfo& node = summary.header.node;
    Json gpus = Json::array();
    for (const analysis::DeviceSummary& each : summary.devices) {
      if (each.device.kind != recording::DeviceKind::gpu && !each.claimed) continue;
      gpus.push_back({{"name", each.device.name}, {"model", text_or_null(each.device.model)}});
    }
    hosts.get_ref<Json::object_t&>().emplace_back(
        node.host, Object()
                       .add("kernel", text_or_null(node.kernel))
                       .add("cpu_model", text_or_null(node.cpu_model))
                       .add("cpus", when(node.cpus > 0, node.cpus))
                       .add("sockets", when(node.sockets > 0, node.sockets))
                       .add("memory_bytes", when(node.memory_bytes > 0, node.memory_bytes))
                       .add("gpus", gpus)
                       .done());
  }
  const Json all = Object()
                       .add("version", shared.version)
                       .add("id", text_or_null(shared.run.id))
                       .add("command", when(!shared.run.command.empty(), shared.run.command))
                       .add("hosts", std::move(hosts))
                       .add("settings", shared.settings)
                       .done();
  return json_text(all, {.indent = 2}) + '\n';
}

}  // namespace jobwatt::views
