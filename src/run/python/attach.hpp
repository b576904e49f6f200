#pragma once

#include <string>
#include <vector>

#include "settings/settings.hpp"

namespace jobwatt::run::python {

/// For `jobwatt.Sampler`: measures the parent process as a run of its own on this node. A round's
/// result has its "summary" and "series". With `live`, each reading is sent as a "sample". Python
/// gives its samplers in turn the same `marker_name`, since a fork server keeps the first one's.
/// Throws Error.
void attach_to_parent(const Settings& settings, const std::vector<std::string>& command, bool live,
                      const std::string& marker_name);

}  // namespace jobwatt::run::python
