#include "analysis/facility.hpp"

#include "base/units.hpp"
#include "settings/currencies.hpp"

namespace jobwatt::analysis {
namespace {

Settings choose_factors(const recording::Header& header, const Settings& current) {
  Settings factors = restore_settings(header.settings, header.chosen_settings);
  for (const SettingSpec& spec : setting_specs()) {
    const Origin origin = current.origin(spec.name);
    if (spec.group == SettingGroup::factors &&
        origin.precedence > factors.origin(spec.name).precedence) {
      apply_setting(factors, spec, spec.format(current), origin);
    }
  }
  settle_carbon_settings(factors);
  factors.currency = currency_code(factors.currency);
  return factors;
}

}  // namespace

double part_of_node(const NodeSummary& node) {
  return node.energy.joules > 0 ? node.share.joules / node.energy.joules : 1;
}

Facility facility_with(const Settings& factors, const Energy& share, double node_s) {
  Facility facility{.factors = factors, .energy = share};
  if (!share.available()) return facility;

  Energy& energy = facility.energy = share.scaled(factors.pue);
  energy.joules += factors.overhead_watts * node_s * factors.pue;
  energy.estimated_joules = share.estimated_joules + (energy.joules - share.joules);
  energy.estimated |= energy.joules > share.joules;

  const double kwh = energy.joules / joules_per_kwh;
  facility.co2e_g = kwh * factors.carbon_intensity;
  facility.cost = kwh * factors.price;
  return facility;
}

Facility facility_of(const RunSummary& run, const Settings& current) {
  double node_s = 0;
  for (const NodeSummary& node : run.nodes) node_s += node.duration_s * part_of_node(node);
  Settings factors = choose_factors(run.header, current);
  if (!run.share.available()) factors.carbon_file.clear();
  CarbonSource carbon = choose_carbon_intensity(factors, [&] { return drawn_energy(run); });
  Facility facility = facility_with(factors, run.share, node_s);
  facility.carbon = std::move(carbon);
  return facility;
}

}  // namespace jobwatt::analysis
