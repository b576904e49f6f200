#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compare/difference.hpp"
#include "compare/round_figures.hpp"

namespace jobwatt::compare {

/// One figure in both runs. A side that lacks it is empty.
struct Metric {
  std::string name;  ///< "time", "energy", "power", "edp", "region:NAME" or "counter:NAME".
  std::string label;
  std::string unit;
  bool more_is_better = false;
  Sample a;
  Sample b;

  std::optional<Difference> difference() const { return difference_of(a, b); }
};

struct Comparison {
  const RunSummary& a;
  const RunSummary& b;
  std::vector<Metric> metrics;
  std::vector<Warning> warnings;  ///< Why the two may not be comparable.
};

/// The runs must outlive it. Throws Error.
Comparison compare_runs(const RunSummary& a, const RunSummary& b);

}  // namespace jobwatt::compare
