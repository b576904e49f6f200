#pragma once

#include <string>

#include "compat/perun/files/tree.hpp"
#include "formats/common/importing.hpp"

namespace jobwatt::compat::perun {

/// A recording for each host, of which there is at least one. perun does not say when a round
/// began, so they follow one another. Throws Error.
formats::ImportedRun recordings_of(const Node& run, const std::string& app, const std::string& id);

}  // namespace jobwatt::compat::perun
