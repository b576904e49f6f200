#include "base/parallel.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "base/progress.hpp"

namespace jobwatt {
namespace {

std::size_t usable_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace

void for_each_in_parallel(std::size_t count, std::string_view label,
                          const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::size_t done = 0;
  std::exception_ptr failure;
  ProgressBar bar(label, count);
  const auto drain = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) {
        work(index);
        const std::lock_guard lock(mutex);
        bar.show(++done);
      }
    } catch (...) {
      next = count;
      const std::lock_guard lock(mutex);
      if (!failure) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> threads;
    const std::size_t wanted = count > 1 ? std::min(count, usable_cores()) : 1;
    try {
      while (threads.size() + 1 < wanted) threads.emplace_back(drain);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
      // Login nodes limit threads; those that we have will do.
    }
    drain();
  }
  if (failure) std::rethrow_exception(failure);
}

void limit_thread_stacks() {
  constexpr std::size_t mib = std::size_t{1} << 20;
  pthread_attr_t attributes;
  if (pthread_getattr_default_np(&attributes) != 0) return;
  std::size_t bytes = 0;
  pthread_attr_getstacksize(&attributes, &bytes);
  pthread_attr_setstacksize(&attributes, std::clamp(bytes, mib, 8 * mib));
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

}  // namespace jobwatt
