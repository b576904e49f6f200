#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "analysis/profile/call_tree.hpp"
#include "formats/common/export_request.hpp"

namespace jobwatt::formats {

/// Of all nodes. It also writes the file that says how its joules are known. Throws Error.
analysis::CallTree stacks_to_export(const ExportRequest& request);

inline std::int64_t in_millionths(double amount) {
  return std::llround(std::min(amount * 1e6, 9e18));
}

}  // namespace jobwatt::formats
