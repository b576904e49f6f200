#pragma once

#include <optional>

#include "record/events.hpp"
#include "sources/source.hpp"

namespace jobwatt {

/// Nothing if /proc/meminfo cannot be read.
std::optional<MemoryState> read_memory_state(const SourceContext& context);

}  // namespace jobwatt
