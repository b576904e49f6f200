#include "analysis/facility.hpp"

#include "base/units.hpp"

namespace jobwatt {
namespace {

Settings choose_factors(const Header& header, const Settings& current) {
  Settings factors = restore_settings(header.settings, header.chosen_settings);
  for (const SettingSpec& spec : setting_specs()) {
    const Origin origin = current.origin(spec.name);
    if (spec.group == SettingGroup::factors &&
        origin.precedence > factors.origin(spec.name).precedence) {
      apply_setting(factors, spec, spec.spell(current), origin);
    }
  }
  return factors;
}

}  // namespace

Facility facility_of(const RunSummary& run, const Settings& current) {
  Facility facility{.factors = choose_factors(run.header, current), .energy = run.share};
  if (!run.share.available()) return facility;
  const Settings& factors = facility.factors;

  double overhead = 0;
  for (const NodeSummary& node : run.nodes) {
    // A shared node's overhead is shared as its energy is.
    const double part = node.energy.joules > 0 ? node.share.joules / node.energy.joules : 1;
    overhead += factors.overhead_watts * node.duration_s * part;
  }
  Energy& energy = facility.energy = run.share.scaled(factors.pue);
  energy.joules += overhead * factors.pue;
  energy.estimated_joules = run.share.estimated_joules + (energy.joules - run.share.joules);
  energy.estimated |= energy.joules > run.share.joules;

  const double kwh = energy.joules / joules_per_kwh;
  facility.co2e_g = kwh * factors.carbon_intensity;
  facility.cost = kwh * factors.price;
  return facility;
}

}  // namespace jobwatt
