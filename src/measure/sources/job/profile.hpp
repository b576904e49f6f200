#pragma once

#include <string>

#include "measure/sources/source.hpp"

namespace jobwatt::measure {

/// What keeps this user from profiling, and what to ask for. Empty if nothing does.
std::string obstacle_to_profiling(const SourceContext& context);

}  // namespace jobwatt::measure
