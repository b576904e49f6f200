#include "analysis/profile/profile_summary.hpp"

#include <algorithm>

namespace jobwatt::analysis {

void ProfileSummary::add_elsewhere(const ProfileSummary& more) {
  for (const auto& [name, program] : more.programs) {
    ProgramUse& sum = programs[name];
    sum.use += program.use;
    sum.processes += program.processes;
  }
  // Nodes have mostly the same functions, so the next one's place is usually known.
  auto place = functions.begin();
  for (const auto& [function, use] : more.functions) {
    place = functions.try_emplace(place, function);
    place->second.own += use.own;
    place++->second.inclusive += use.inclusive;
  }
  for (const auto& [name, use] : more.activities) activities[name] += use;
  for (const auto& [name, use] : more.mpi_calls) mpi_calls[name] += use;
  for (const auto& [rank, time] : more.ranks) {
    ranks[rank].total_s += time.total_s;
    ranks[rank].mpi_s += time.mpi_s;
  }
  sample_period_s = std::max(sample_period_s, more.sample_period_s);
  gpu_share.add_elsewhere(more.gpu_share);
}

}  // namespace jobwatt::analysis
