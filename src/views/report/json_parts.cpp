#include "views/report/json_parts.hpp"

namespace jobwatt::views {

Json energy_json(const analysis::Energy& energy) {
  return Object()
      .add("joules", when(energy.available(), energy.joules))
      .add("estimated_joules", when(energy.available(), energy.estimated_joules))
      .add("low_joules", when(energy.has_range(), energy.joules - energy.below_joules))
      .add("high_joules", when(energy.has_range(), energy.joules + energy.above_joules))
      .add("basis", energy.basis())
      .add("covers", analysis::coverage_names(energy.covers))
      .add("missing_s", energy.missing_s < 1e-9 ? 0.0 : energy.missing_s)
      .done();
}

Object job_share_json(const analysis::Energy& share, double seconds) {
  return Object()
      .add("energy", energy_json(share))
      .add("mean_watts", when(share.available() && seconds > 0, share.joules / seconds))
      .add("too_small_to_resolve", share.is_unresolved());
}

Json split_json(const analysis::Split& split) {
  return Object()
      .add("cpu", energy_json(split.cpu))
      .add("dram", energy_json(split.dram))
      .add("gpu", energy_json(split.gpu))
      .add("other", energy_json(split.other))
      .done();
}

}  // namespace jobwatt::views
