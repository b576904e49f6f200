#pragma once

#include <pthread.h>

#include <cerrno>

#include "markers/shm/layout.hpp"
#include "markers/shm/registration.hpp"

// What the library asks of the operating system.

namespace jobwatt::markers::lib {

/// The cycle counter where it runs at one rate and in step on every CPU.
TickSource best_tick_source();

/// A marker may stand between a failed call and the test of its errno, and it must not be where a
/// thread is cancelled.
class ErrnoGuard {
 public:
  ErrnoGuard() { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  ErrnoGuard(const ErrnoGuard&) = delete;
  ErrnoGuard& operator=(const ErrnoGuard&) = delete;
  ~ErrnoGuard() {
    ::pthread_setcancelstate(cancel_state_, nullptr);
    errno = errno_;
  }

 private:
  int errno_ = errno;
  int cancel_state_ = 0;
};

/// A descriptor, or -1 with errno.
int make_sealed_memory(const char* name, std::size_t bytes);

struct SharedMemory {
  Segment* segment = nullptr;  ///< Null on failure, and errno says why.
  int fd = -1;
};

/// The threads' slots are left inaccessible, so that mlockall() does not fill them.
SharedMemory make_segment(TickSource clock);
bool open_slot(ThreadSlot& slot);

bool hand_over(const Destination& receiver, int fd, MessageKind kind = MessageKind::segment);

}  // namespace jobwatt::markers::lib
