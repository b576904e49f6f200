#pragma once

#include <optional>

#include "measure/sources/source.hpp"
#include "recording/events.hpp"

namespace jobwatt::measure {

/// Nothing if /proc/meminfo cannot be read.
std::optional<recording::MemoryState> read_memory_state(const SourceContext& context);

}  // namespace jobwatt::measure
