#include "measure/sources/allocation.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "measure/sources/common/sensor_file.hpp"
#include "measure/sources/host_facts.hpp"

namespace jobwatt::measure {
namespace {

std::vector<int> affinity_cpus(const SourceContext& context) {
  const std::string status = read_file(context.procfs / "self/status").value_or("");
  return parse_cpu_list(trim(keyed_line(status, "Cpus_allowed_list:")));
}

/// Those of the step, whatever part of them this task is bound to. None if Slurm made no cpuset.
std::vector<int> step_cpuset_cpus(const SourceContext& context) {
  const std::string group = read_trimmed(context.procfs / "self/cpuset").value_or("");
  const auto step = group.find("/step_");
  if (step == std::string::npos) return {};
  const fs::path path = fs::path(group.substr(0, group.find('/', step + 1))).relative_path();
  const fs::path root = context.sysfs / "fs/cgroup";
  auto list = read_trimmed(root / path / "cpuset.cpus.effective");
  if (!list) list = read_trimmed(root / "cpuset" / path / "cpuset.cpus");
  return parse_cpu_list(list.value_or(""));
}

int count_cores(const SourceContext& context, const std::vector<int>& cpus) {
  int cores = 0;
  for (std::set<int> rest(cpus.begin(), cpus.end()); !rest.empty(); ++cores) {
    const int cpu = rest.extract(rest.begin()).value();
    const auto siblings = read_trimmed(
        context.sysfs / fmt::format("devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
    for (const int sibling : parse_cpu_list(siblings.value_or(""))) rest.erase(sibling);
  }
  return cores;
}

/// The most that a list such as "72(x2),36" gives any node.
int most_cpus_per_node(std::string_view list) {
  int most = 0;
  for (const std::string_view item : split(list, ',')) {
    most = std::max(most, parse_integer<int>(item.substr(0, item.find('('))).value_or(0));
  }
  return most;
}

}  // namespace

std::optional<int> allocated_threads(const SourceContext& context, std::optional<int> slurm_cpus) {
  if (!slurm_cpus) return std::nullopt;
  std::vector<int> threads = affinity_cpus(context);
  const auto count = static_cast<std::ptrdiff_t>(*slurm_cpus);
  // A task that is bound to a part of the step's CPUs says nothing of the rest.
  if (std::ssize(threads) != count && count_cores(context, threads) < count) {
    threads = step_cpuset_cpus(context);
  }
  const bool are_cores = std::ssize(threads) > count && count_cores(context, threads) == count;
  return are_cores ? static_cast<int>(threads.size()) : *slurm_cpus;
}

bool is_allocated_no_gpu(const SourceContext& context, const Environment& environment) {
  const auto cpus = environment.integer("SLURM_CPUS_ON_NODE");
  if (!environment.has("SLURM_JOB_ID") || !cpus) return false;
  // A step inherits the job's list, but Slurm unsets this one where it gives the step no GPU.
  if (environment.integer("SLURM_GPUS_ON_NODE") > 0 || environment.has("SLURM_STEP_GPUS")) {
    return false;
  }
  if (environment.has("SLURM_JOB_GPUS")) return environment.integer("SLURM_STEP_ID") >= 0;
  const int of_job = most_cpus_per_node(environment.text("SLURM_JOB_CPUS_PER_NODE"));
  return allocated_threads(context, std::max(*cpus, of_job)) < std::ssize(online_cpus(context));
}

}  // namespace jobwatt::measure
