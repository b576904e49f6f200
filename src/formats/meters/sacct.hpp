#pragma once

#include "analysis/run_summary.hpp"

namespace jobwatt::formats::meters {

/// Stores what Slurm's database has for the step, or the job, that a run filled. Throws Error.
void add_energy_from_sacct(const analysis::RunSummary& run);

}  // namespace jobwatt::formats::meters
