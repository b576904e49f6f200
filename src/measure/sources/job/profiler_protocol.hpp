#pragma once

#include <string_view>

// The sampler writes lines to the profiler's standard input. The profiler writes a recording's
// frames to its standard output: profiles, warnings as events, and a heartbeat in answer to each
// line.

namespace jobwatt::measure::profiler_line {

/// With a pid. Its descendants are profiled.
inline constexpr std::string_view wrapper = "wrapper";
/// With a pid. It is profiled with its descendants.
inline constexpr std::string_view process = "process";
/// The same for a process that was started without jobwatt, and whose perf maps are its own.
inline constexpr std::string_view attached = "attached";
/// Everything up to now is to be written.
inline constexpr std::string_view flush = "flush";

}  // namespace jobwatt::measure::profiler_line
