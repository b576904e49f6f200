// A small real workload for `./dev demo`: heat spreading through a plate, on all cores.

#include <algorithm>
#include <barrier>
#include <cstdio>
#include <thread>
#include <vector>

namespace {

constexpr std::size_t side = 1024;
constexpr int steps = 3000;

using Plate = std::vector<double>;

void relax_rows(const Plate& from, Plate& to, std::size_t first, std::size_t last) {
  for (std::size_t row = first; row < last; ++row) {
    for (std::size_t i = row * side + 1; i < (row + 1) * side - 1; ++i) {
      to[i] = (from[i - 1] + from[i + 1] + from[i - side] + from[i + side]) / 4;
    }
  }
}

}  // namespace

int main() {
  Plate now(side * side, 20.0);
  std::fill_n(now.begin(), side, 100.0);
  Plate next = now;

  const std::size_t threads = std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
  std::barrier step_done(static_cast<std::ptrdiff_t>(threads), [&]() noexcept { now.swap(next); });
  const auto first_row = [&](std::size_t thread) { return 1 + (side - 2) * thread / threads; };
  std::vector<std::jthread> team;
  team.reserve(threads);
  for (std::size_t thread = 0; thread < threads; ++thread) {
    team.emplace_back([&, thread] {
      for (int step = 0; step < steps; ++step) {
        relax_rows(now, next, first_row(thread), first_row(thread + 1));
        step_done.arrive_and_wait();
      }
    });
  }
  team.clear();
  std::printf("heat: %.2f degrees at 20 cells from the hot edge\n", now[20 * side + side / 2]);
}
