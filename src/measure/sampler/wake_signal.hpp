#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "base/clock.hpp"

namespace jobwatt::measure {

/// Wakes one thread from a timed sleep. A sleep costs one system call; a condition variable's costs
/// two, which shows in a thread that does little else.
class WakeSignal {
 public:
  void notify() {
    if (is_notified_.exchange(1) == 0) syscall(SYS_futex, &is_notified_, FUTEX_WAKE_PRIVATE, 1);
  }

  /// True if it has been notified since the last wait ended. A signal may end the wait early.
  bool wait_until(Deadline due) {
    if (const Nanos left = due - after(0s); left > 0s) {
      const timespec timeout{left / 1s, (left % 1s).count()};
      // This returns at once if it has been notified already.
      syscall(SYS_futex, &is_notified_, FUTEX_WAIT_PRIVATE, 0, &timeout);
    }
    return is_notified_.exchange(0) != 0;
  }

 private:
  std::atomic<int> is_notified_ = 0;
};

/// Tells every thread of the sampler whether the job is marking regions.
class MarkingSignal {
 public:
  /// `wake` is called, from another thread, whenever marking begins.
  void subscribe(std::function<void()> wake) {
    const std::lock_guard lock(mutex_);
    wakeups_.push_back(std::move(wake));
  }

  /// The job is marking now, and is taken to go on until `until`.
  void renew(Deadline now, Deadline until) {
    if (until_.exchange(until) > now) return;
    const std::lock_guard lock(mutex_);
    for (const auto& wake : wakeups_) wake();
  }

  bool is_on(Deadline now) const { return until_.load(std::memory_order_relaxed) > now; }

 private:
  std::atomic<Deadline> until_{};
  std::mutex mutex_;
  std::vector<std::function<void()>> wakeups_;
};

}  // namespace jobwatt::measure
