#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdint>
#include <ctime>

// The memory through which a sampler controls the workers of one process. Unlike a segment of
// markers, both sides write it.

namespace jobwatt::markers {

/// A sampler that allows control listens for worker tables at the markers' address followed by
/// this.
inline constexpr const char* control_suffix = ".c";

inline constexpr std::uint32_t max_workers = 4096;
/// A parked worker wakes by itself when the heartbeat has stood still for this long.
inline constexpr std::int64_t heartbeat_timeout_ns = 3'000'000'000;

enum class WorkerState : std::uint32_t { absent, running, parked };

struct alignas(64) WorkerCell {
  /// 1 while the worker should be parked. A handle points here, and a parked worker waits on it.
  std::atomic<std::uint32_t> asked;
  std::atomic<WorkerState> state;

  void await_release(const timespec& timeout) {
    ::syscall(SYS_futex, &asked, FUTEX_WAIT, 1, &timeout);
  }
  void release() {
    asked = 0;
    ::syscall(SYS_futex, &asked, FUTEX_WAKE, INT_MAX);
  }
};

struct WorkerTable {
  std::atomic<std::uint32_t> heartbeat;
  std::atomic<std::uint32_t> bound;  ///< Above the number of every worker so far.
  std::array<WorkerCell, max_workers> workers;
};

}  // namespace jobwatt::markers
