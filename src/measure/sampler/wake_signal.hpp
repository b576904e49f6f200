#pragma once

#include <atomic>

#include "base/clock.hpp"

namespace jobwatt::measure {

/// Wakes one thread from a timed sleep. A sleep costs one system call; a condition variable's costs
/// two, which shows in a thread that does little else.
class WakeSignal {
 public:
  void notify();
  /// True if it has been was_woken since the last wait ended. A signal may end the wait early.
  bool wait_until(Deadline due);

 private:
  std::atomic<int> rung_ = 0;
};

}  // namespace jobwatt::measure
