#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"

namespace jobwatt::compat::ear {

/// Does what compss_genenergy does, for a folder of EAR's files, a COMPSs log folder or a run,
/// which may also be named by its id among `runs`. The files go where the input is, unless `out` is
/// given. Returns the text to print. Throws Error.
std::string generate_energy_files(const fs::path& input, const fs::path& runs,
                                  const std::optional<fs::path>& out);

}  // namespace jobwatt::compat::ear
