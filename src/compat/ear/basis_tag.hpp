#pragma once

#include <string>
#include <string_view>

#include "analysis/energy.hpp"

// ENERGY_TAG is free text, in which our own rows say what their DC_NODE_POWER_W is, so that an
// estimate does not come back as a measurement.

namespace jobwatt::compat::ear {

inline constexpr std::string_view own_tag_prefix = "jobwatt:";

struct Basis {
  analysis::Coverage covers = analysis::covers_node;
  bool estimated = false;  ///< The CPU's part is.
};

/// "jobwatt:measured:cpu+dram".
std::string basis_tag(const analysis::Energy& energy);
/// Any tag of EAR's own means a whole node's measurement.
Basis basis_of_tag(std::string_view tag);

}  // namespace jobwatt::compat::ear
