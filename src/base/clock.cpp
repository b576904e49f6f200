#include "base/clock.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <ctime>

namespace jobwatt {
namespace {

Nanos time_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
}

}  // namespace

[[gnu::hot]] Instant BootClock::now() { return Instant(time_on(CLOCK_BOOTTIME)); }

// This is steady_clock's time, without a visit to libstdc++ at every tick.
[[gnu::hot]] Deadline after(Nanos wait) { return Deadline(time_on(CLOCK_MONOTONIC) + wait); }

int milliseconds_until(Deadline deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - after(0s));
  return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT_MAX));
}

std::string format_utc(WallTime time, const char* layout) {
  const std::time_t seconds =
      std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), layout, &parts)};
}

}  // namespace jobwatt
