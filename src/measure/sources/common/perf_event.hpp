#pragma once

#include <linux/perf_event.h>

#include <string_view>

#include "base/descriptor.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {

/// On failure the result is empty and errno says why.
Descriptor open_perf_event(perf_event_attr attributes, pid_t pid, int cpu);

/// No source, because opening `event` failed as errno says. It needs perf_event_paranoid to be at
/// most `paranoid`.
Discovery failed_perf_discovery(const SourceContext& context, std::string_view event, int paranoid);

}  // namespace jobwatt::measure
