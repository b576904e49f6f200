#include "measure/sources/job/thread_states.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.hpp"

namespace jobwatt::measure {
namespace {

/// Those that any of the threads may run on. Nothing if that is unknown.
std::optional<int> usable_cpus(const std::vector<pid_t>& threads) {
  using CpuSets = std::array<cpu_set_t, 8>;  // one has room for only 1,024 CPUs
  CpuSets all{};
  for (const pid_t thread : threads) {
    CpuSets own{};
    if (sched_getaffinity(thread, sizeof own, own.data()) != 0) return std::nullopt;
    CPU_OR_S(sizeof all, all.data(), all.data(), own.data());
  }
  return CPU_COUNT_S(sizeof all, all.data());
}

}  // namespace

ThreadStates::Counts ThreadStates::count(std::span<const LiveProcess* const> processes) {
  if (!passed(next_look_) || !budget_.has_credit()) return counts_;
  next_look_ = after(900ms);
  const Nanos cpu_before = thread_cpu_time();
  counts_ = {};
  std::vector<pid_t> runnable;
  const auto enter = [&](pid_t thread, char state) {
    if (state == 'R') runnable.push_back(thread);
    if (state == 'D') ++counts_.blocked;
  };
  for (const LiveProcess* process : processes) {
    if (process->is_launcher) continue;
    if (process->stat.threads <= 1) {
      enter(process->pid, process->stat.state);
      continue;
    }
    const fs::path tasks = proc_folder(process->pid) / "task";
    for (const std::string& name : list_folder(tasks)) {
      const std::string text = read_file(tasks / name / "stat", 1024).value_or("");
      const pid_t thread = pid_from_proc(parse_integer<pid_t>(name).value_or(0));
      const std::optional<ProcessStat> stat = parse_process_stat(text);
      if (stat) enter(thread != 0 ? thread : process->pid, stat->state);
    }
  }
  if (const auto cpus = runnable.size() > 1 ? usable_cpus(runnable) : std::nullopt)
    counts_.queued = std::max<std::int64_t>(std::ssize(runnable) - *cpus, 0);
  budget_.spend(thread_cpu_time() - cpu_before);
  return counts_;
}

}  // namespace jobwatt::measure
