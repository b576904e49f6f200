// Two kinds of short task on a few threads. Their mix changes, so jobwatt can fit each one's power.
//
//   c++ -std=c++17 -pthread tasks.cpp $(pkg-config --cflags --libs jobwatt) -o tasks
//   jobwatt run -- ./tasks
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <jobwatt/jobwatt.hpp>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

namespace {

const jobwatt::Counter<std::int64_t> sorted_keys("tasks:sort:keys");

void shuffle(std::vector<int>& keys, std::mt19937& random) {
  JOBWATT_REGION("shuffle");
  std::shuffle(keys.begin(), keys.end(), random);
}

void sort(std::vector<int> keys) {
  JOBWATT_REGION("sort");
  std::sort(keys.begin(), keys.end());
  sorted_keys.add(static_cast<std::int64_t>(keys.size()));
}

void work(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<int> keys(2000);
  std::iota(keys.begin(), keys.end(), 0);
  for (int task = 0; task < 1000; ++task) {
    const int shuffles = task / 250 % 2 == 0 ? 1 : 9;
    for (int done = 0; done < shuffles; ++done) shuffle(keys, random);
    sort(keys);
  }
}

}  // namespace

int main() {
  std::vector<std::thread> workers(2);
  unsigned seed = 0;
  for (std::thread& worker : workers) worker = std::thread(work, ++seed);
  for (std::thread& worker : workers) worker.join();
  std::puts("done");
}
