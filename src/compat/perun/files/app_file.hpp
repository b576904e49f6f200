#pragma once

#include "base/files.hpp"
#include "compat/perun/files/tree.hpp"

// The file that holds every run of an application. Everything throws Error.

namespace jobwatt::compat::perun {

/// Whether a file that begins with `start` is perun's HDF5 or JSON. It never throws.
bool is_app_file(const fs::path& path, std::string_view start);

Node read_app_file(const fs::path& path);

/// An application of these runs, with its dates and its statistics over all their rounds.
Node app_of(std::string name, std::vector<Node> runs);

/// Adds runs to an HDF5 file, or makes it. Many may do so at once, and the file is never seen half
/// changed. A run whose id is taken gets "_1" or the next free number after it, unless it is the
/// same run, which it then replaces. Returns the application down to its rounds.
Node accumulate(const fs::path& path, const std::string& app, std::vector<Node>& runs);

}  // namespace jobwatt::compat::perun
