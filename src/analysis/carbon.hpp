#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/carbon_file.hpp"
#include "analysis/run_summary.hpp"
#include "settings/settings.hpp"

namespace jobwatt::analysis {

/// Where a carbon factor comes from. All is empty for one that was assumed, or given as a number.
struct CarbonSource {
  std::string source;  ///< A credit, or a file.
  std::string country;
  std::optional<int> year;
  std::string kind;     ///< "life-cycle" or "direct".
  std::string problem;  ///< Why the file of factors was not used.
};

/// Gives `factors` the carbon intensity that its file or its country says. `drawn` is called only
/// for a file. If that cannot be used, the next setting counts.
CarbonSource choose_carbon_intensity(Settings& factors,
                                     const std::function<std::vector<DrawnEnergy>()>& drawn);

/// The job's share over time, on every node. It reads the recordings again. Throws Error.
std::vector<DrawnEnergy> drawn_energy(const RunSummary& run);

}  // namespace jobwatt::analysis
