#pragma once

#include <sys/types.h>

#include "base/files.hpp"

// /proc numbers processes as the pid namespace does in which it was mounted. After "unshare --pid"
// that is an outer one, where our pids name strangers. Every pid in jobwatt is of its own
// namespace, so each one that goes into /proc or comes out of it passes through these.

namespace jobwatt {

/// The folder of that process. It does not exist if /proc does not show the process.
fs::path proc_folder(pid_t pid);

/// Our pid for one that /proc gave, or 0 if that process is outside our namespace.
pid_t pid_from_proc(pid_t shown);

}  // namespace jobwatt
