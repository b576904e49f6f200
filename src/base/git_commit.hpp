#pragma once

#include <string>

#include "base/files.hpp"

namespace jobwatt {

/// The commit that is checked out where an absolute `folder` lies; empty if there is none. It reads
/// git's files, since a node may have no git, and starting it would delay the job.
std::string git_commit(const fs::path& folder);

}  // namespace jobwatt
