#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/stacks/run_stacks.hpp"
#include "formats/stacks/stack_exports.hpp"

namespace jobwatt::formats {

void export_folded(const ExportRequest& request) {
  const analysis::CallTree tree = stacks_to_export(request);
  std::vector<std::string> lines;
  for (std::uint32_t node = 1; node < tree.nodes().size(); ++node) {
    const std::int64_t microjoules = in_millionths(tree.nodes()[node].own.joules);
    if (microjoules <= 0) continue;
    std::vector<std::string> names;
    for (const std::uint32_t each : tree.path_of(node))
      std::ranges::replace(names.emplace_back(printable(tree.function_of(each).name)), ';', ',');
    std::ranges::reverse(names);
    lines.push_back(fmt::format("{} {}\n", join(names, ";"), microjoules));
  }
  std::ranges::sort(lines);
  request.out.write(request.stem() + ".folded", join(lines, ""));
}

}  // namespace jobwatt::formats
