#pragma once

#include <cstdint>
#include <ctime>

namespace jobwatt::markers {

using Ticks = std::uint64_t;

/// The cycle counter is read in a third of the time, but only some machines keep it steady.
enum class TickSource : std::uint32_t { monotonic_ns, cycles };

inline Ticks monotonic_ns() {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<Ticks>(now.tv_sec) * 1'000'000'000 + static_cast<Ticks>(now.tv_nsec);
}

inline Ticks cycles() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  Ticks count = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(count));
  return count;
#else
  return monotonic_ns();
#endif
}

inline Ticks read_ticks(TickSource source) {
  if (source == TickSource::cycles) [[likely]] {
    return cycles();
  }
  return monotonic_ns();
}

}  // namespace jobwatt::markers
