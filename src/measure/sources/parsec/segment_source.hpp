#pragma once

#include <string>

#include "measure/sources/source.hpp"

namespace jobwatt::parsec {

/// It reads only the segments that executions name, so no filter turns it off.
inline constexpr SourceType source_type{"parsec", "PaRSEC's properties", Pace::energy, false,
                                        nullptr};

/// `counters` is the setting of that name, and `nodes` how many the run has, as an outermost
/// wrapper knows it.
Discovery follow_segments(const std::string& counters, int nodes);

}  // namespace jobwatt::parsec
