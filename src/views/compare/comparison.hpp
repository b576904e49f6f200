#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/run_summary.hpp"

namespace jobwatt::views::compare {

/// One value for each round.
using RoundValues = std::vector<double>;

/// How the mean of B differs from that of A, as parts of A's.
struct Difference {
  double change = 0;
  std::optional<double> margin;  ///< Nothing with fewer than two values a side.

  bool is_shown() const { return margin && (change > *margin || change < -*margin); }
};

/// By Welch's t, which lets the two vary differently. Nothing if a side is empty or A's mean is 0.
std::optional<Difference> difference_of(std::span<const double> a, std::span<const double> b,
                                        double confidence = 0.95);

/// One figure in both runs. A side that lacks it is empty.
struct ComparedMetric {
  std::string name;  ///< As --fail-above takes it.
  std::string label;
  std::string unit;
  bool more_is_better = false;
  RoundValues a;
  RoundValues b;
  // The side rests on a share that is too small to resolve, and is made from its upper bound.
  bool a_is_bound = false;
  bool b_is_bound = false;

  /// Nothing if a side lacks it. An upper bound can show only that the other side used more.
  std::optional<Difference> difference(double confidence = 0.95) const;
};

struct Comparison {
  const analysis::RunSummary& a;
  const analysis::RunSummary& b;
  std::vector<ComparedMetric> metrics;
  std::vector<analysis::Warning> warnings;  ///< Why the two may not be comparable.
};

/// The runs must outlive it. Throws Error.
Comparison compare_runs(const analysis::RunSummary& a, const analysis::RunSummary& b);

}  // namespace jobwatt::views::compare
