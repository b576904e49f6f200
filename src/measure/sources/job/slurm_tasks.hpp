#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "measure/sources/job/process_tree.hpp"

namespace jobwatt::measure {

/// All processes of one Slurm job on this node: its script, and the tasks of its steps with their
/// descendants. They are children of slurmstepd and not ours, so they are known by the variables
/// that Slurm gave them, which their user can read under any kind of process tracking.
class SlurmTasks {
 public:
  /// Of the job that this process is in. Nothing if the task that it descends from cannot be seen,
  /// as in a container with pids of its own, because other tasks could not be seen either.
  static std::unique_ptr<SlurmTasks> of_own_job();

  explicit SlurmTasks(std::string job_id) : job_id_(std::move(job_id)) {}

  /// Returns whether a task has come or gone.
  bool update(pid_t newest_pid);
  /// Leaves out the descendants of a process that is counted elsewhere.
  void exclude(pid_t root) { excluded_.insert(root); }
  void stop_excluding(pid_t root) { excluded_.erase(root); }

  /// With all that the processes had used when they were found.
  TreeUsage usage() const;
  bool contains(pid_t pid) const;
  /// Appends them without launchers, whose memory no wrapper around a rank would count.
  void list(std::vector<const LiveProcess*>& processes) const;

 private:
  enum class Outcome { added, ignored, not_yet_started };

  Outcome examine(pid_t pid, pid_t newest_pid);
  bool is_below_known_process(pid_t pid) const;

  std::string job_id_;
  std::map<pid_t, ProcessTree> tasks_;  ///< By SLURM_TASK_PID.
  TreeUsage ended_;
  std::set<pid_t> excluded_;
  NewProcesses new_processes_;
  std::map<pid_t, Deadline> waiting_;  ///< Those that may yet become tasks, and until when.
};

}  // namespace jobwatt::measure
