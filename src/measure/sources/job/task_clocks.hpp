#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <vector>

#include "base/clock.hpp"
#include "base/descriptor.hpp"

namespace jobwatt::measure {

/// The CPU time of some processes and of all that they go on to start, from perf's task clock. It
/// keeps the time of a child that nobody waits for, which no file of /proc does.
class TaskClocks {
 public:
  /// Nothing if perf events are forbidden. `list` is called as late as possible, because a child
  /// that is forked before its parent has a clock inherits none.
  static std::optional<TaskClocks> start(const std::function<std::vector<pid_t>()>& list);

  Nanos total() const;

 private:
  std::vector<Descriptor> events_;  ///< One for each thread.
};

}  // namespace jobwatt::measure
