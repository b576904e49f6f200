#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"
#include "settings/settings.hpp"

namespace jobwatt::site {

struct IngestResult {
  std::string summary;
  bool left_out_some = false;  ///< What, and why, has been told.
};

/// Adds runs, folders of runs and RUR logs. `cluster` is for logs. Throws Error.
IngestResult add_to_account(const std::vector<fs::path>& paths, const std::string& cluster,
                            const Settings& settings);

/// Moves all that waits in the spool into the database. Throws Error.
IngestResult flush_spool(const Settings& settings);

}  // namespace jobwatt::site
