#pragma once

#include "analysis/run_summary.hpp"

namespace jobwatt::analysis {

/// Mistakes in markers, limits reached, selectors that matched nothing and fits that failed.
void add_mark_warnings(RunSummary& run);

}  // namespace jobwatt::analysis
