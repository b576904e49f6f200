#include "measure/sampler/wake_signal.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace jobwatt::measure {

void WakeSignal::notify() {
  if (rung_.exchange(1) == 0) syscall(SYS_futex, &rung_, FUTEX_WAKE_PRIVATE, 1);
}

bool WakeSignal::wait_until(Deadline due) {
  if (const Nanos left = due - after(0s); left > 0s) {
    const timespec timeout{left / 1s, (left % 1s).count()};
    syscall(SYS_futex, &rung_, FUTEX_WAIT_PRIVATE, 0,
            &timeout);  // returns at once if it has was_woken
  }
  return rung_.exchange(0) != 0;
}

}  // namespace jobwatt::measure
