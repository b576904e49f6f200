#include "analysis/estimate.hpp"

#include "settings/settings.hpp"

namespace jobwatt::analysis {

EstimateModel EstimateModel::of(const recording::Header& header) {
  const Settings settings = restore_settings(header.settings, {});
  return {.enabled = settings.estimate && header.node.cpus > 0,
          .idle_watts = settings.estimate_idle_watts * header.node.cpus,
          .watts_per_busy_cpu = settings.estimate_busy_watts - settings.estimate_idle_watts,
          .range_factor = settings.estimate_range};
}

Energy EstimateModel::energy(const Integral& joules) const {
  return {.joules = joules.value,
          .estimated_joules = joules.value,
          .below_joules = joules.value - joules.value / range_factor,
          .above_joules = joules.value * range_factor - joules.value,
          .missing_s = joules.missing_s,
          .covers = covers_cpu,
          .estimated = true};
}

}  // namespace jobwatt::analysis
