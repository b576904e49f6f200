#include "record/events.hpp"

#include <algorithm>

namespace jobwatt {

Anchor Anchor::now() {
  return {.time = BootClock::now(),
          .wall = std::chrono::system_clock::now(),
          .monotonic = std::chrono::steady_clock::now().time_since_epoch()};
}

void Usage::add(const Usage& other) {
  cpu_s += other.cpu_s;
  max_rss_bytes = std::max(max_rss_bytes, other.max_rss_bytes);
  read_bytes += other.read_bytes;
  written_bytes += other.written_bytes;
}

}  // namespace jobwatt
