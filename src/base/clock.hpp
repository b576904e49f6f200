#pragma once

#include <chrono>
#include <ctime>
#include <string>

namespace jobwatt {

using namespace std::chrono_literals;

using Nanos = std::chrono::nanoseconds;

/// CLOCK_BOOTTIME: it never steps, and it runs on while the machine sleeps, so a suspension shows
/// as a long interval between two readings. Everything in a recording is timed by it.
struct BootClock {
  using duration = Nanos;
  using rep = Nanos::rep;
  using period = Nanos::period;
  using time_point = std::chrono::time_point<BootClock>;
  static constexpr bool is_steady = true;
  static time_point now();
};

using Instant = BootClock::time_point;
using WallTime = std::chrono::sys_time<Nanos>;
using Deadline = std::chrono::steady_clock::time_point;

/// The CPU time that the calling thread has used.
Nanos thread_cpu_time();

Deadline after(Nanos wait);
inline bool passed(Deadline deadline) { return after(0s) >= deadline; }

/// Rounded up and never negative, as poll() wants it.
int milliseconds_until(Deadline deadline);

constexpr double to_seconds(Nanos span) { return static_cast<double>(span.count()) * 1e-9; }

constexpr Nanos from_seconds(double seconds) {
  return std::chrono::round<Nanos>(std::chrono::duration<double>(seconds));
}

constexpr WallTime to_wall_time(const timespec& time) {
  return WallTime(std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec));
}

/// UTC in strftime's notation; by default "2026-01-31T09:00:00Z".
std::string format_utc(WallTime time, const char* layout = "%Y-%m-%dT%H:%M:%SZ");
/// The same in the local time zone.
std::string format_local(WallTime time, const char* layout);

}  // namespace jobwatt
