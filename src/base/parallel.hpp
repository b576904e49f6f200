#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace jobwatt {

/// Calls `work` with each index below `count`, on all the cores that this process may use. If that
/// takes a while and standard error is a terminal, it shows a progress bar under `label`; an empty
/// label means none. The first exception stops the rest and is thrown again.
void for_each_in_parallel(std::size_t count, std::string_view label,
                          const std::function<void(std::size_t)>& work);

/// A thread's stack is as large as "ulimit -s", which Fortran users set above the machine's memory.
/// This gives our own threads a sane size, and leaves the limit that the job inherits as it is.
void limit_thread_stacks();

}  // namespace jobwatt
