#include "views/report/assumptions.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "analysis/codecarbon_runs.hpp"
#include "analysis/estimate.hpp"
#include "views/report/json_parts.hpp"
#include "views/report/phrases.hpp"

namespace jobwatt::views {
namespace {

recording::PowerCurve curve_of(const analysis::RunSummary& run, const analysis::NodeSummary& node) {
  if (node.header.node.power_curve) return *node.header.node.power_curve;
  // Of a large run, only the first nodes keep their settings.
  const auto& settings = (node.header.settings.empty() ? run.header : node.header).settings;
  return analysis::EstimateModel::of(node.header.node, restore_settings(settings, {})).curve;
}

bool has_estimate(const analysis::NodeSummary& node) { return has_own_estimate(node); }

}  // namespace

recording::PowerCurve estimate_curve(const analysis::RunSummary& run) {
  const auto node = std::ranges::find_if(run.nodes, has_estimate);
  return node == run.nodes.end() ? recording::PowerCurve() : curve_of(run, *node);
}

std::string estimate_phrase(const analysis::RunSummary& run) {
  const std::string basis = estimate_curve(run).basis;
  const bool differs = std::ranges::any_of(run.nodes, [&](const analysis::NodeSummary& node) {
    return has_estimate(node) && node.header.node.power_curve &&
           node.header.node.power_curve->basis != basis;
  });
  return differs ? basis + ", and on other nodes their own" : basis;
}

Json power_curve_json(const recording::PowerCurve& curve) {
  return Object()
      .add("basis", curve.basis)
      .add("tdp_watts", curve.tdp_watts)
      .add("idle_watts", curve.idle_watts)
      .add("full_watts", curve.full_watts)
      .add("exponent", curve.exponent)
      .add("range_factor", curve.range)
      .done();
}

Json estimate_json(const analysis::RunSummary& run, const analysis::NodeSummary& node) {
  return has_estimate(node) ? power_curve_json(curve_of(run, node)) : Json();
}

std::string carbon_phrase(const analysis::CarbonSource& carbon) {
  if (carbon.source.empty()) return "";
  if (carbon.country.empty()) {
    return fmt::format("the {}factors of {}, weighted by when the energy was drawn",
                       carbon.kind.empty() ? "" : carbon.kind + ' ', path_phrase(carbon.source));
  }
  constexpr std::array large{"Australia", "Brazil", "Canada",       "China",
                             "India",     "Russia", "United States"};
  return fmt::format("the {} mean of {} in {}, from {}{}", carbon.kind, carbon.country,
                     carbon.year.value_or(0), carbon.source,
                     std::ranges::count(large, carbon.country) > 0
                         ? "; its regions differ widely, so this is rough"
                         : "");
}

std::string carbon_line(const analysis::Facility& facility) {
  std::string line =
      facility.factors.is_chosen("carbon-intensity")
          ? carbon_phrase(facility.carbon)
          : "set your own factor with --country FR, or hourly ones with --carbon-file";
  if (facility.carbon.problem.empty()) return line;
  return facility.carbon.problem + (facility.carbon.source.empty() ? "" : "; so it is " + line);
}

Json facility_json(const analysis::Facility& facility) {
  const Settings& factors = facility.factors;
  const analysis::CarbonSource& carbon = facility.carbon;
  Json assumed = Json::array();
  for (const char* name : {"pue", "overhead-watts", "carbon-intensity", "price", "currency"}) {
    if (!factors.is_chosen(name)) assumed.push_back(name);
  }
  return Object()
      .add("energy", energy_json(facility.energy))
      .add("co2e_g", facility.co2e_g)
      .add("cost", facility.cost)
      .add("currency", factors.currency)
      .add("pue", factors.pue)
      .add("overhead_watts", factors.overhead_watts)
      .add("co2e_g_per_kwh", factors.carbon_intensity)
      .add("price_per_kwh", factors.price)
      .add("assumed", assumed)
      .add("carbon", Object()
                         .add("source", text_or_null(carbon.source))
                         .add("country", text_or_null(carbon.country))
                         .add("year", carbon.year)
                         .add("kind", text_or_null(carbon.kind))
                         .add("problem", text_or_null(carbon.problem))
                         .done())
      .done();
}

}  // namespace jobwatt::views
