#pragma once

#include "analysis/run_summary.hpp"

namespace jobwatt::analysis {

/// Sets Slurm's own measurement beside a run's, if it has one, and warns of its limits.
void add_slurm_figure(RunSummary& run);

}  // namespace jobwatt::analysis
