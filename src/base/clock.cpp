#include "base/clock.hpp"

#include <algorithm>
#include <climits>
#include <ctime>

#include <fmt/chrono.h>

namespace jobwatt {
namespace {

std::time_t seconds_since_1970(WallTime time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

std::string format_date(const std::tm& date, const char* layout) {
  return fmt::format(fmt::runtime(fmt::format("{{:{}}}", layout)), date);
}

Nanos time_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
}

}  // namespace

Instant BootClock::now() { return Instant(time_on(CLOCK_BOOTTIME)); }

Nanos thread_cpu_time() { return time_on(CLOCK_THREAD_CPUTIME_ID); }

// This is steady_clock's time, without the cost of a call into libstdc++ at every tick.
Deadline after(Nanos wait) { return Deadline(time_on(CLOCK_MONOTONIC) + wait); }

int milliseconds_until(Deadline deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - after(0s));
  return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT_MAX));
}

std::string format_utc(WallTime time, const char* layout) {
  return format_date(fmt::gmtime(seconds_since_1970(time)), layout);
}

std::string format_local(WallTime time, const char* layout) {
  tzset();
  const std::time_t seconds = seconds_since_1970(time);
  std::tm date{};
  localtime_r(&seconds, &date);  // it fails only for years that WallTime cannot hold
  return format_date(date, layout);
}

}  // namespace jobwatt
