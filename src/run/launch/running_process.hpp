#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/environment.hpp"
#include "base/files.hpp"

namespace jobwatt::run {

/// A process that jobwatt did not start, as /proc shows it.
struct RunningProcess {
  pid_t pid = 0;
  std::int64_t start_ticks = 0;  ///< Tells it from a later process with the same pid.
  uid_t uid = 0;
  std::string name;
  std::vector<std::string> command;
  Environment environment;  ///< As it was started.
  fs::path working_folder;

  /// Throws Error if there is no such process, or if it cannot be measured.
  static RunningProcess find(pid_t pid);

  Nanos age() const;
  /// Also if its parent has not reaped it yet.
  bool has_ended() const;
};

}  // namespace jobwatt::run
