#pragma once

#include <string>
#include <vector>

#include "analysis/run_summary.hpp"

namespace jobwatt::views::compare {

/// A program's or a function's own share of one round, in both runs.
struct ProfileChange {
  std::string name;
  std::string library;
  analysis::Energy a;
  analysis::Energy b;

  double joules() const { return b.joules - a.joules; }
};

/// The few that changed most. Empty unless both runs have them.
std::vector<ProfileChange> changed_programs(const analysis::RunSummary& a,
                                            const analysis::RunSummary& b);
std::vector<ProfileChange> changed_functions(const analysis::RunSummary& a,
                                             const analysis::RunSummary& b);

}  // namespace jobwatt::views::compare
