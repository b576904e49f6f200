#pragma once

#include <memory>

#include "compat/parsec/view.hpp"

namespace jobwatt::compat::peek {

/// It follows the recordings, so it works from any machine that sees the folder.
std::unique_ptr<SnapshotSource> watch_run(const fs::path& folder);

/// `place` is a file, or else the name of a shared memory segment.
std::unique_ptr<SnapshotSource> watch_segment(const std::string& place);

}  // namespace jobwatt::compat::peek
