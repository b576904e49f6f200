#include "measure/sources/job/task_clocks.hpp"

#include <unistd.h>

#include <cerrno>

#include "base/child_processes.hpp"
#include "measure/sources/common/perf_event.hpp"

namespace jobwatt::measure {
namespace {

Descriptor open_task_clock(pid_t thread) {
  perf_event_attr attributes{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK};
  attributes.inherit = 1;
  // A user may open no other kind, and this clock runs on in the kernel all the same.
  attributes.exclude_kernel = attributes.exclude_hv = 1;
  return open_perf_event(attributes, thread, -1);
}

}  // namespace

std::optional<TaskClocks> TaskClocks::start(const std::function<std::vector<pid_t>()>& list) {
  // The first event on a node takes some 20 ms to open, so that wait comes before the list.
  const Descriptor first = open_task_clock(0);
  if (!first) return std::nullopt;
  std::vector<pid_t> threads;
  for (const pid_t pid : list()) {
    const std::vector<pid_t> more = threads_of(pid);
    threads.insert(threads.end(), more.begin(), more.end());
  }
  constexpr std::size_t most_descriptors = 512;
  if (threads.size() > most_descriptors) return std::nullopt;
  TaskClocks clocks;
  for (const pid_t thread : threads) {
    Descriptor event = open_task_clock(thread);
    if (!event && errno != ESRCH) return std::nullopt;
    if (event) clocks.events_.push_back(std::move(event));
  }
  return clocks;
}

Nanos TaskClocks::total() const {
  Nanos sum{};
  for (const Descriptor& event : events_) {
    std::int64_t count = 0;
    if (::read(event.get(), &count, sizeof count) == sizeof count) sum += Nanos(count);
  }
  return sum;
}

}  // namespace jobwatt::measure
