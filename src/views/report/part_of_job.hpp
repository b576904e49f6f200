#pragma once

#include <algorithm>

#include "analysis/run_summary.hpp"

namespace jobwatt::views {

/// Whether --pid measured it, so that neither its start nor its ending is known.
inline bool is_part_of_job(const analysis::RunSummary& run) {
  return std::ranges::count(run.warnings, "part-of-job"_warning, &analysis::Warning::code) > 0;
}

}  // namespace jobwatt::views
