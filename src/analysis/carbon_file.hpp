#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/clock.hpp"

namespace jobwatt::analysis {

/// Energy that was drawn evenly over a time.
struct DrawnEnergy {
  WallTime begin;
  WallTime end;
  double joules = 0;
};

/// Carbon factors over time: Electricity Maps' CSV, the JSON of Britain's Carbon Intensity service,
/// or two columns of times and grams of CO2e per kWh.
struct CarbonFile {
  struct Period {
    WallTime begin;
    WallTime end;
    double g_per_kwh;
  };

  std::string name;
  std::string kind;             ///< "life-cycle" or "direct"; empty if the file does not say.
  std::vector<Period> periods;  ///< In order, and apart.

  /// Throws Error that names the line and the cause.
  static CarbonFile parse(std::string_view text, const std::string& name);

  /// Weighted by the energy. Throws Error if any of it falls in a time that the file lacks.
  double mean_factor(std::span<const DrawnEnergy> drawn) const;
};

}  // namespace jobwatt::analysis
