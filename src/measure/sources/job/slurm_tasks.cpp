#include "measure/sources/job/slurm_tasks.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/environment.hpp"
#include "base/process.hpp"

namespace jobwatt::measure {
namespace {

// A task stays a fork of slurmstepd for as long as its prolog runs.
constexpr Nanos longest_task_start = 300s;

std::string name_of_process(pid_t pid) {
  return read_trimmed(proc_folder(pid) / "comm").value_or("");
}

}  // namespace

std::unique_ptr<SlurmTasks> SlurmTasks::of_own_job() {
  const Environment own = Environment::current();
  const auto job_id = own.find("SLURM_JOB_ID");
  const auto task = own.integer("SLURM_TASK_PID");
  if (!job_id || !task) return nullptr;
  const auto seen = Environment::parse(read_file(proc_folder(*task) / "environ").value_or(""));
  if (seen.find("SLURM_JOB_ID") != job_id) return nullptr;
  return std::make_unique<SlurmTasks>(*job_id);
}

bool SlurmTasks::update(pid_t newest_pid) {
  for (auto& [task, tree] : tasks_) tree.update(newest_pid);
  const std::size_t tasks_before = tasks_.size();
  std::erase_if(waiting_, [&](const auto& entry) {
    return examine(entry.first, newest_pid) != Outcome::not_yet_started || passed(entry.second);
  });
  if (new_processes_.may_exist(newest_pid)) {
    for (const pid_t pid : new_processes_.list(newest_pid)) {
      if (!waiting_.contains(pid) && examine(pid, newest_pid) == Outcome::not_yet_started) {
        waiting_.emplace(pid, after(longest_task_start));
      }
    }
  }
  new_processes_.mark(newest_pid);
  const auto gone = std::erase_if(tasks_, [&](const auto& entry) {
    if (entry.second.is_empty()) ended_ += entry.second.usage();
    return entry.second.is_empty();
  });
  return gone > 0 || tasks_.size() != tasks_before;
}

SlurmTasks::Outcome SlurmTasks::examine(pid_t pid, pid_t newest_pid) {
  if (contains(pid) || excluded_.contains(pid)) return Outcome::ignored;
  const std::string name = name_of_process(pid);
  if (name.starts_with(helper_prefix)) return Outcome::ignored;
  // Where other users' processes are hidden, a task has no name until it starts.
  const bool is_hidden = name.empty() && (kill(pid, 0) == 0 || errno == EPERM);
  if (is_hidden || name == "slurmstepd") return Outcome::not_yet_started;
  const auto block = read_file(proc_folder(pid) / "environ");
  if (!block) return Outcome::ignored;
  if (block->empty()) {
    // In the middle of exec() a process shows no variables.
    const char state = stat_process(pid).value_or(ProcessStat{}).state;
    return state == 'R' || state == 'D' ? Outcome::not_yet_started : Outcome::ignored;
  }
  const Environment variables = Environment::parse(*block);
  const auto task = variables.integer("SLURM_TASK_PID");
  if (variables.text("SLURM_JOB_ID") != job_id_ || !task || is_below_known_process(pid)) {
    return Outcome::ignored;
  }
  // A task's prolog has its variables, and runs before it does.
  if (*task != pid && name_of_process(*task) == "slurmstepd") return Outcome::ignored;
  const auto [tree, is_new] = tasks_.try_emplace(*task, pid, newest_pid, true);
  if (!is_new) tree->second.adopt(pid);
  return Outcome::added;
}

/// A tree finds its own descendants, and what our helpers start is not the job's.
bool SlurmTasks::is_below_known_process(pid_t pid) const {
  return std::ranges::any_of(ancestors_of(pid), [&](pid_t ancestor) {
    return contains(ancestor) || excluded_.contains(ancestor) ||
           name_of_process(ancestor).starts_with(helper_prefix);
  });
}

TreeUsage SlurmTasks::usage() const {
  TreeUsage sum = ended_;
  for (const auto& [task, tree] : tasks_) sum += tree.usage();
  return sum;
}

bool SlurmTasks::contains(pid_t pid) const {
  return std::ranges::any_of(tasks_, [&](const auto& task) { return task.second.contains(pid); });
}

void SlurmTasks::list(std::vector<const LiveProcess*>& processes) const {
  std::vector<const LiveProcess*> all;
  for (const auto& [task, tree] : tasks_) tree.list(all);
  std::ranges::remove_copy_if(all, std::back_inserter(processes), &LiveProcess::is_launcher);
}

}  // namespace jobwatt::measure
