#pragma once

#include <string_view>
#include <vector>

#include "formats/common/importing.hpp"

namespace jobwatt::formats {

/// Whether two figures for the same energy are more than 1% apart.
bool totals_differ(double joules, double stated_joules);

/// Gives the run a warning if its energy differs from a total that its files state. They may state
/// it in several places. `source` names those files: "perun's file".
void check_stated_totals(ImportedRun& run, const std::vector<double>& stated_joules,
                         std::string_view source);

}  // namespace jobwatt::formats
