#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"

namespace jobwatt::run {

/// Why someone other than root could change what `path` is: through the file, a link, or a folder
/// on the way. Nothing if nobody can.
std::optional<std::string> why_not_root_controlled(const fs::path& path);

/// The same for a folder to write in, which may also be this user's, or be writable by a group.
std::optional<std::string> why_unsafe_to_write_in(const fs::path& folder);

/// Makes the folder if there is none. Throws Error if others could plant files in it.
void prepare_own_folder(const fs::path& folder);

}  // namespace jobwatt::run
