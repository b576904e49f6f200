#pragma once

#include <sys/types.h>

#include <set>
#include <string_view>
#include <vector>

// Ways to find a process's children in the real /proc.

namespace jobwatt {

/// Whether /proc/PID/task/TID/children exists, which depends on how the kernel was built.
bool kernel_lists_children();

/// The text of one such file.
std::vector<pid_t> parse_children(std::string_view list);

/// From those files. It can miss a child while another one exits.
std::vector<pid_t> listed_children(pid_t parent);

std::vector<pid_t> all_processes();

/// The processes, but not the threads, with an id above `after` and up to `last`.
std::vector<pid_t> processes_between(pid_t after, pid_t last);

/// By the kernel's list, or else by asking every process for its parent.
std::vector<pid_t> children_of(pid_t parent);

/// Each once, and without the roots.
std::vector<pid_t> descendants_of(const std::set<pid_t>& roots);

}  // namespace jobwatt
