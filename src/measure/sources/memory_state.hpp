#pragma once

#include <optional>

#include "measure/sources/source.hpp"
#include "recording/events.hpp"

namespace jobwatt {

/// Nothing if /proc/meminfo cannot be read.
std::optional<MemoryState> read_memory_state(const SourceContext& context);

}  // namespace jobwatt
