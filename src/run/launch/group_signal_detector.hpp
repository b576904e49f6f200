#pragma once

#include <sys/types.h>

#include "base/descriptor.hpp"

namespace jobwatt::run {

/// A tiny child in the wrapper's process group, which blocks every signal. A signal sent to the
/// wrapper alone looks just like one sent to its group, which the job has had already; the
/// detector is there to tell them apart.
class GroupSignalDetector {
 public:
  /// Signals must be blocked already. If the fork fails, it reports no signal as sent to the group.
  GroupSignalDetector();
  GroupSignalDetector(const GroupSignalDetector&) = delete;
  GroupSignalDetector& operator=(const GroupSignalDetector&) = delete;
  ~GroupSignalDetector();

  /// Whether it gets this signal too, within 5 ms.
  bool also_got(int signal);
  /// The wrapper is about to stop because `job` has: continue it when `job` no longer is stopped.
  void continue_with(pid_t job);

  pid_t pid() const { return pid_; }

 private:
  pid_t pid_ = -1;
  Descriptor socket_;
  int queries_ = 0;
};

}  // namespace jobwatt::run
