#include "run/calibrate/projection.hpp"

#include <fmt/format.h>

#include "analysis/estimate.hpp"
#include "analysis/power_model/cpu_model.hpp"
#include "analysis/power_model/power_curve.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "measure/sampler/plan.hpp"
#include "views/report/assumptions.hpp"
#include "views/report/json_parts.hpp"
#include "views/report/phrases.hpp"
#include "views/report/table.hpp"
#include "views/report/wrapping.hpp"

namespace jobwatt::run {
namespace {

recording::NodeInfo planned_node(const PlannedJob& job, const Settings& settings) {
  if (job.cpu.empty()) {
    if (job.sockets || job.cores || job.threads_per_core)
      throw UsageError(
          "--sockets, --cores and --threads-per-core describe the CPU that --cpu names");
    return measure::describe_node(settings);
  }
  const analysis::CpuClass kind = analysis::cpu_class(job.cpu);
  const std::optional<int> cores = job.cores ? job.cores : analysis::cores_in_name(job.cpu);
  const bool is_calibrated = std::ranges::any_of(
      settings.calibrations,
      [&](const CpuCalibration& each) { return analysis::is_same_cpu(each.model, job.cpu); });
  const bool is_straight =
      settings.is_chosen("estimate-idle-watts") || settings.is_chosen("estimate-busy-watts");
  const bool has_tdp = is_calibrated || settings.estimate_tdp > 0 ||
                       analysis::listed_tdp(job.cpu) || analysis::typical_tdp(job.cpu, cores);
  if (!cores && is_straight)
    throw UsageError("the estimate's watts are for each logical CPU, so give the CPU's --cores");
  if (!cores && !has_tdp) {
    throw UsageError(fmt::format(
        R"(the table of CPU models lacks "{}"; give its --cores, or its TDP as --estimate-tdp)",
        printable(job.cpu)));
  }
  // With a TDP, only the ratio of threads to cores matters.
  recording::NodeInfo node{.cpu_model = job.cpu, .sockets = job.sockets.value_or(1)};
  node.cores = node.sockets * cores.value_or(1);
  node.cpus = node.cores * job.threads_per_core.value_or(kind == analysis::CpuClass::other ? 1 : 2);
  node.power_curve = analysis::power_curve_of({.model = job.cpu,
                                               .sockets = node.sockets,
                                               .cores = cores ? node.cores : 0,
                                               .threads = node.cpus},
                                              settings);
  return node;
}

}  // namespace

Projection project(const PlannedJob& job, const Settings& settings) {
  Projection projection{.job = job, .node = planned_node(job, settings)};
  const auto model = analysis::EstimateModel::of(projection.node, settings);
  const double node_s = job.nodes * job.hours * 3600;
  projection.curve = model.curve;
  projection.energy =
      model.energy(model.joules({job.load * projection.node.cpus * node_s}, node_s));
  Settings factors = settings;
  const WallTime now = std::chrono::system_clock::now();
  analysis::CarbonSource carbon = analysis::choose_carbon_intensity(factors, [&] {
    return std::vector<analysis::DrawnEnergy>{{now, now + from_seconds(job.hours * 3600), 1}};
  });
  if (!carbon.problem.empty()) print_message(carbon.problem);
  projection.facility = facility_with(factors, projection.energy, node_s);
  projection.facility.carbon = std::move(carbon);
  return projection;
}

std::string projection_text(const Projection& projection) {
  const auto& [job, node, curve, energy, facility] = projection;
  const Settings& factors = facility.factors;
  const auto assumed = [&](std::string_view name) {
    return factors.is_chosen(name) ? "" : "an assumed ";
  };
  views::Table table{
      .title = fmt::format("{} with {} × {}, at {:g}% load for {}", count_of(job.nodes, "node"),
                           std::max(node.sockets, 1), printable(node.cpu_model), 100 * job.load,
                           format_seconds(job.hours * 3600)),
      .headings = {"", ""},
      .rows = {{"energy", views::energy_phrase(energy)},
               {"power", views::watts_phrase(energy, job.nodes * job.hours * 3600) + " a node"},
               {"estimate", "from " + curve.basis}}};
  if (facility.energy.joules > energy.joules) {
    table.rows.push_back({"facility", fmt::format("{} with PUE {} and {} W of overhead a node",
                                                  views::joules_phrase(facility.energy),
                                                  factors.pue, factors.overhead_watts)});
  } else if (!curve.covers_node) {
    table.rows.push_back({"left out",
                          "memory, GPUs and the rest of the node; add them with --overhead-watts, "
                          "and cooling with --pue"});
  }
  table.rows.push_back(
      {"footprint", fmt::format("~{} CO2e at {}{:.4g} g/kWh, ~{} at {}{}/kWh",
                                format_si(facility.co2e_g.value_or(0), "g"),
                                assumed("carbon-intensity"), factors.carbon_intensity,
                                views::cost_phrase(facility.cost.value_or(0), factors.currency),
                                assumed("price"), factors.price)});
  if (const std::string carbon = views::carbon_line(facility); !carbon.empty())
    table.rows.push_back({"carbon", carbon});
  return views::wrap("", table.title) + views::labelled_lines(table.rows);
}

std::string projection_json(const Projection& projection) {
  const auto& [job, node, curve, energy, facility] = projection;
  return json_text(Object()
                       .add("cpu_model", node.cpu_model)
                       .add("cpu_class", to_string(analysis::cpu_class(node.cpu_model)))
                       .add("sockets", node.sockets)
                       .add("node_count", job.nodes)
                       .add("load", job.load)
                       .add("duration_s", job.hours * 3600)
                       .add("energy", views::energy_json(energy))
                       .add("mean_watts", energy.joules / (job.hours * 3600))
                       .add("estimate", views::power_curve_json(curve))
                       .add("facility", views::facility_json(facility))
                       .done(),
                   {.indent = 2}) +
         '\n';
}

}  // namespace jobwatt::run
