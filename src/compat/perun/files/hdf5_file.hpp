#pragma once

#include "base/files.hpp"
#include "compat/perun/files/tree.hpp"

// Everything here throws Error with a reason, to which the caller adds the file's name.

namespace jobwatt::compat::perun {

/// Whether its one top group is a perun application. It never throws.
bool is_perun_hdf5(const fs::path& path);

/// Down to `deepest`. Readings and regions come only with the whole tree.
Node read_hdf5(const fs::path& path, TreeLevel deepest = TreeLevel::sensor);

void create_hdf5(const fs::path& path, const Node& app);

/// Gives the file's application the metadata and metrics of `app`, and these runs in place of any
/// of the same id. All else stays as it is, whichever release of perun wrote it.
void update_hdf5(const fs::path& path, const Node& app, const std::vector<Node>& runs);

}  // namespace jobwatt::compat::perun
