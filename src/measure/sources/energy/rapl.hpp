#pragma once

#include <string_view>

#include "measure/sources/common/describe.hpp"

namespace jobwatt::measure {

inline constexpr Nanos rapl_update_period = 1ms;

/// A RAPL domain, as both of the kernel's interfaces to it are to show it.
struct RaplDomain {
  Device device;
  double most_watts = 0;
};

/// `type` is package, core, uncore, dram or psys; `place` is "0", "0-die-1" or empty.
RaplDomain rapl_domain(std::string_view type, std::string_view place, int preference);

}  // namespace jobwatt::measure
