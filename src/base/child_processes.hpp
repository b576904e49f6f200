#pragma once

#include <sys/types.h>

#include <set>
#include <string_view>
#include <vector>

#include "base/clock.hpp"

// Ways to find a process's children in the real /proc.

namespace jobwatt {

/// Whether /proc/PID/task/TID/children exists, which depends on how the kernel was built.
bool kernel_lists_children();

/// The pids in the text of one such file.
std::vector<pid_t> parse_children(std::string_view list);

/// The children that those files list. It can miss a child while another one exits.
std::vector<pid_t> listed_children(pid_t parent);

std::vector<pid_t> threads_of(pid_t process);

std::vector<pid_t> all_processes();

/// Finds the processes that have started since it last looked, by how far the kernel has got in
/// giving out ids. `newest_pid` is the last one that it gave out, or 0 if that is unknown.
class NewProcesses {
 public:
  /// At first, all are new.
  NewProcesses() = default;
  /// At first, only the processes after `pid` are new.
  NewProcesses(pid_t pid, Instant started) : older_{pid, started}, newer_(older_) {}

  bool may_exist(pid_t newest_pid) const { return newest_pid == 0 || newest_pid != older_.pid; }
  /// Oldest first, so that a parent comes before its child. Some may not be new.
  std::vector<pid_t> list(pid_t newest_pid) const;
  /// Call this after each search.
  void mark(pid_t newest_pid);

 private:
  struct Mark {
    pid_t pid = 0;
    Instant time;
  };

  /// The newest ids at the last two searches. A fork takes its id before the child can be seen, so
  /// each id is looked for twice.
  Mark older_;
  Mark newer_;
};

/// Uses the kernel's list if there is one, and otherwise asks every process for its parent.
std::vector<pid_t> children_of(pid_t parent);

/// Each once, and without the roots.
std::vector<pid_t> descendants_of(const std::set<pid_t>& roots);

}  // namespace jobwatt
