#include "measure/sources/job/slurm_cgroup.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "measure/sources/common/sensor_file.hpp"

namespace jobwatt::measure {
namespace {

bool list_has(std::string_view list, std::string_view item) {
  return std::ranges::count(split(list, ','), item) > 0;
}

/// From lines of "id:controllers:/path".
fs::path own_cgroup(const SourceContext& context, std::string_view controller) {
  const std::string table = read_file(context.procfs / "self/cgroup").value_or("");
  for (std::string_view line : split(table, '\n')) {
    line.remove_prefix(line.find(':') + 1);
    const auto colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string_view controllers = line.substr(0, colon);
    if (controllers == controller || list_has(controllers, controller)) {
      return line.substr(colon + 1);
    }
  }
  return {};
}

/// What lies below `ancestor` in `path`, if `path` is in it at all.
std::optional<fs::path> path_below(const fs::path& path, const fs::path& ancestor) {
  fs::path rest = path.lexically_relative(ancestor);
  if (rest.empty() || *rest.begin() == "..") return std::nullopt;
  return rest;
}

/// From lines of "id parent device root mount-point options... - type source options".
fs::path mounted_at(const SourceContext& context, std::string_view controller,
                    const fs::path& group) {
  const std::string table = read_file(context.procfs / "self/mountinfo").value_or("");
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    const auto dash = std::ranges::find(words, "-");
    if (dash - words.begin() < 6 || words.end() - dash < 4) continue;
    const bool matches = controller.empty() ? dash[1] == "cgroup2"
                                            : dash[1] == "cgroup" && list_has(dash[3], controller);
    const auto inside = path_below(group, words[3]);
    if (!matches || !inside) continue;
    const auto in_sysfs = path_below(words[4], "/sys");
    return (in_sysfs ? context.sysfs / *in_sysfs : fs::path(words[4])) / *inside;
  }
  return context.sysfs / "fs/cgroup" / controller / group.relative_path();
}

}  // namespace

std::optional<fs::path> find_slurm_cgroup(const SourceContext& context,
                                          std::string_view controller) {
  // The job is whatever holds the step: since Slurm 26.05 its name does not start with job_.
  fs::path step = own_cgroup(context, controller);
  while (step.has_relative_path() && !step.filename().native().starts_with("step_")) {
    step = step.parent_path();
  }
  if (!step.has_relative_path()) return std::nullopt;
  const bool whole_job = context.cgroup_scope == CgroupScope::job;
  return mounted_at(context, controller, whole_job ? step.parent_path() : step);
}

bool slurm_counts_cpu_time(const SourceContext& context) {
  const auto has = [&](std::string_view controller, std::string_view file) {
    const auto folder = find_slurm_cgroup(context, controller);
    return folder && is_present(*folder / file);
  };
  return context.cgroup_scope != CgroupScope::none &&
         (has("cpuacct", "cpuacct.usage") || has("", "cpu.stat"));
}

}  // namespace jobwatt::measure
