#include "base/slurm.hpp"

#include <fmt/format.h>

#include "measure/sources/source.hpp"
#include "recording/slurm_energy.hpp"

namespace jobwatt::measure {
namespace {

/// No sampler reads it, since one process of a run asks for all its nodes. This only tells of it.
Discovery discover_slurm(const SourceContext& context) {
  if (!context.marker_address.empty()) return {};
  const std::string plugin = SlurmConf::find(Environment::current()).energy_plugin();
  if (!recording::slurm_device(plugin))
    return {.problem = "no slurm.conf with a known AcctGatherEnergyType"};
  return {.problem = fmt::format("Slurm's {} plugin is asked only during a job", plugin),
          .advice = "use jobwatt run in a Slurm job, where it takes Slurm's own measurement"};
}

}  // namespace

extern const SourceType slurm_source{
    .name = recording::slurm_source,
    .description = "Slurm's acct_gather_energy, through sstat",
    .discover = discover_slurm,
    .can_block = false,
    .runs_as_root = false,
};

}  // namespace jobwatt::measure
