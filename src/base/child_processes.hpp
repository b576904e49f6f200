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

/// The text of one such file.
std::vector<pid_t> parse_children(std::string_view list);

/// From those files. It can miss a child while another one exits.
std::vector<pid_t> listed_children(pid_t parent);

std::vector<pid_t> threads_of(pid_t process);

std::vector<pid_t> all_processes();

/// Finds the processes that have started since it last looked, by how far the kernel has got in
/// giving out ids. `newest_pid` is the last one that it gave out, or 0 if that is unknown.
class NewProcesses {
 public:
  /// At first, all are new.
  NewProcesses() = default;
  /// At first, those after that one are new.
  NewProcesses(pid_t pid, Instant started) : older_{pid, started}, newer_(older_) {}

  bool may_exist(pid_t newest_pid) const { return newest_pid == 0 || newest_pid != older_.pid; }
  /// Oldest first, so that a parent comes before its child. Some may not be new.
  std::vector<pid_t> list(pid_t newest_pid) const;
  /// After each look.
  void mark(pid_t newest_pid);

 private:
  struct Mark {
    pid_t pid = 0;
    Instant time;
  };

  /// Those of the last two looks. A fork takes its id before the child can be seen, so each id is
  /// looked for twice.
  Mark older_;
  Mark newer_;
};

/// By the kernel's list, or else by asking every process for its parent.
std::vector<pid_t> children_of(pid_t parent);

/// Each once, and without the roots.
std::vector<pid_t> descendants_of(const std::set<pid_t>& roots);

}  // namespace jobwatt
