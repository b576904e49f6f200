// print_findings RUN: what each rule finds, as its code, its part of the share and its message. A
// user gets advice only after 30 s, which would be too long for a test of each rule.

#include <iostream>

#include "analysis/load_runs.hpp"
#include "views/advice/advice.hpp"

int main(int count, char** arguments) try {
  if (count != 2) return 2;
  const jobwatt::analysis::RunSummary run = jobwatt::analysis::load_runs({arguments[1]});
  for (const auto& finding : jobwatt::views::advice::apply_rules(run))
    std::cout << finding.code << ' ' << finding.at_stake.joules / run.share.joules << ' '
              << finding.message() << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
