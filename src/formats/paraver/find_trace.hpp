#pragma once

#include "base/files.hpp"

namespace jobwatt::formats::paraver {

/// The trace in a COMPSs log folder, or in any folder that has just one. Throws Error.
fs::path find_trace(const fs::path& folder);

}  // namespace jobwatt::formats::paraver
