#pragma once

#include <span>
#include <string>
#include <vector>

#include "views/compare/gate.hpp"

// One comparison is shown figure by figure. Several, which share their run A, get a row each.

namespace jobwatt::views::compare {

struct JudgedComparison {
  Comparison comparison;
  std::vector<Gate> gates;
};

std::string comparison_text(std::span<const JudgedComparison> all);
std::string comparison_markdown(std::span<const JudgedComparison> all);
std::string comparison_json(std::span<const JudgedComparison> all);

}  // namespace jobwatt::views::compare
