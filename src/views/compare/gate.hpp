#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "views/compare/comparison.hpp"

namespace jobwatt::views::compare {

/// By how much a metric may get worse.
struct Gate {
  std::string metric;
  double limit = 0;
  bool failed = false;
};

/// "energy=5%,time=10%". Throws UsageError.
std::vector<Gate> parse_gates(std::string_view text);

/// A gate fails if the regression is both above its limit and significant. With several gates, or
/// several `runs` against one baseline, each is held to a stricter level, so that together they
/// fail equal programs no more often than one. Throws UsageError if a metric is unknown or has too
/// few rounds.
std::vector<Gate> judge_gates(std::vector<Gate> gates, const std::vector<ComparedMetric>& metrics,
                              std::size_t runs = 1);

/// The same, except that all fail if B did not succeed: a program that stops early uses less.
std::vector<Gate> judge_gates(std::vector<Gate> gates, const Comparison& comparison,
                              std::size_t runs);

}  // namespace jobwatt::views::compare
