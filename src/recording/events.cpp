#include "recording/events.hpp"

#include <sys/wait.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/saturating.hpp"

namespace jobwatt::recording {

Anchor Anchor::now() {
  return {.time = BootClock::now(),
          .wall = std::chrono::system_clock::now(),
          .monotonic = std::chrono::steady_clock::now().time_since_epoch()};
}

void Usage::add(const Usage& other) {
  cpu_s += other.cpu_s;
  max_rss_bytes = std::max(max_rss_bytes, other.max_rss_bytes);
  saturating_add(read_bytes, other.read_bytes);
  saturating_add(written_bytes, other.written_bytes);
}

void TaskTotals::add(const TaskTotals& other) {
  saturating_add(user_us, other.user_us);
  saturating_add(system_us, other.system_us);
  max_rss_bytes = std::max(max_rss_bytes, other.max_rss_bytes);
  saturating_add(read_bytes, other.read_bytes);
  saturating_add(written_bytes, other.written_bytes);
  saturating_add(minor_faults, other.minor_faults);
  saturating_add(major_faults, other.major_faults);
  endings.insert(other.endings.begin(), other.endings.end());
  dumped_core |= other.dumped_core;
}

void TaskTotals::add_ending(int status) {
  const bool killed = WIFSIGNALED(status);
  endings.insert(
      fmt::format("{}:{}", killed ? 0 : WEXITSTATUS(status), killed ? WTERMSIG(status) : 0));
  dumped_core |= killed && WCOREDUMP(status) != 0;
}

Usage TaskTotals::usage() const {
  return {.cpu_s = static_cast<double>(saturating_sum(user_us, system_us)) * 1e-6,
          .max_rss_bytes = max_rss_bytes,
          .read_bytes = read_bytes,
          .written_bytes = written_bytes};
}

}  // namespace jobwatt::recording
