#pragma once

#include "measure/profiler/profile_writer.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure::profiler {

/// Serves a sampler on standard input and output, as profiler_protocol.hpp describes, until that
/// ends.
void run_profiler(const TickGrid& grid, FindRank find_rank);

}  // namespace jobwatt::measure::profiler
