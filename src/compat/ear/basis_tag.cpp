#include "compat/ear/basis_tag.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace jobwatt::compat::ear {

std::string basis_tag(const analysis::Energy& energy) {
  return fmt::format("{}{}:{}", own_tag_prefix, energy.basis(),
                     join(analysis::coverage_names(energy.covers), "+"));
}

Basis basis_of_tag(std::string_view tag) {
  const std::string lower = lower_case(tag);
  const std::vector<std::string_view> parts = split(lower, ':');
  if (parts.size() != 3 || !lower.starts_with(own_tag_prefix)) return {};
  Basis basis{.covers = 0, .estimated = parts[1] == "estimated" || parts[1] == "mixed"};
  for (const analysis::Coverage kind :
       {analysis::covers_cpu, analysis::covers_dram, analysis::covers_gpu, analysis::covers_node}) {
    if (contains(parts[2], analysis::coverage_names(kind).front())) basis.covers |= kind;
  }
  return basis;
}

}  // namespace jobwatt::compat::ear
