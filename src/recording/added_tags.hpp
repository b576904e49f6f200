#pragma once

#include "base/files.hpp"
#include "base/tags.hpp"

// Tags that come after a run has begun lie beside its recordings. Each name has a file of its own,
// which is replaced whole, so any number of ranks can write them without a lock.

namespace jobwatt::recording {

/// Throws Error.
void add_tags(const fs::path& run, const Tags& tags);

/// A file that cannot be read is named in `unreadable`.
Tags added_tags(const fs::path& run, std::vector<std::string>& unreadable);

}  // namespace jobwatt::recording
