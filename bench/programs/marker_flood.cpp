// Runs the given number of regions as fast as it can, and prints how many seconds that took.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <jobwatt/jobwatt.hpp>

int main(int count, char** words) {
  if (count != 2) return 2;
  JOBWATT_REGION("flood");
  const auto start = std::chrono::steady_clock::now();
  for (long long left = std::strtoll(words[1], nullptr, 10); left > 0; --left) {
    JOBWATT_REGION("task");
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  std::printf("%.9f\n", taken.count());
}
