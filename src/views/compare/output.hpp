#pragma once

#include <string>
#include <vector>

#include "views/compare/gate.hpp"

namespace jobwatt::views::compare {

std::string comparison_text(const Comparison& comparison, const std::vector<Gate>& gates);
std::string comparison_markdown(const Comparison& comparison, const std::vector<Gate>& gates);
std::string comparison_json(const Comparison& comparison, const std::vector<Gate>& gates);

}  // namespace jobwatt::views::compare
