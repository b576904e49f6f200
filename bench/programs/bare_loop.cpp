// The least that any sampler must do: wake on time and read some files. It parses and keeps
// nothing. At SIGTERM it prints the part of its ticks that it took.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <string>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

struct Watched {
  milliseconds period;
  int file;
  Clock::time_point due{};
};

volatile std::sig_atomic_t stopped = 0;

void sleep_until(Clock::time_point time) {
  const auto nanos = time.time_since_epoch().count();
  const timespec until{nanos / 1'000'000'000, nanos % 1'000'000'000};
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, nullptr);
}

}  // namespace

int main(int count, char** words) {
  if (count < 3 || count % 2 == 0) {
    std::fputs("usage: bare_loop MILLISECONDS FILE [MILLISECONDS FILE]...\n", stderr);
    return 2;
  }
  std::vector<Watched> watched;
  for (int i = 1; i < count; i += 2) {
    watched.push_back({milliseconds(std::stoi(words[i])), open(words[i + 1], O_RDONLY)});
    if (watched.back().file >= 0) continue;
    std::perror(words[i + 1]);
    return 1;
  }
  std::signal(SIGTERM, [](int) { stopped = 1; });

  const milliseconds tick = std::ranges::min(watched, {}, &Watched::period).period;
  const Clock::time_point origin = Clock::now();
  std::array<char, 1U << 16> buffer;
  double taken = 0;
  for (; stopped == 0; ++taken) {
    const Clock::time_point now = Clock::now();
    const auto next = [&](milliseconds period) { return now + period - (now - origin) % period; };
    for (Watched& each : watched) {
      if (now < each.due) continue;
      if (pread(each.file, buffer.data(), buffer.size(), 0) < 0) std::perror("bare_loop");
      each.due = next(each.period);
    }
    sleep_until(next(tick));
  }
  std::printf("%f\n", taken / static_cast<double>((Clock::now() - origin) / tick + 1));
}
