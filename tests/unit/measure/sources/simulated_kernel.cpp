#include "simulated_kernel.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdarg>

#include <gtest/gtest.h>

namespace jobwatt::measure {
namespace {

SimulatedKernel* active_kernel = nullptr;

int result_of(int failure) {
  errno = failure;
  return failure == 0 ? 0 : -1;
}

long open_simulated_event(const perf_event_attr& attributes, pid_t pid, int cpu) {
  EXPECT_EQ(attributes.size, sizeof attributes);
  const int failure = active_kernel->perf_verdict ? active_kernel->perf_verdict(attributes) : 0;
  if (failure != 0) return result_of(failure);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return -1;
  active_kernel->perf_events.push_back({attributes, pid, cpu, Descriptor(ends[1])});
  return ends[0];
}

}  // namespace

SimulatedKernel::SimulatedKernel() { active_kernel = this; }
SimulatedKernel::~SimulatedKernel() { active_kernel = nullptr; }

void SimulatedKernel::PerfEvent::count(const std::vector<std::uint64_t>& words) const {
  const std::size_t size = words.size() * sizeof words[0];
  EXPECT_EQ(write_all(feed.get(), {reinterpret_cast<const char*>(words.data()), size}), size);
}

// NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage): the linker's names
extern "C" {

long __real_syscall(long number, ...);
int __real_ioctl(int fd, unsigned long request, ...);

long __wrap_syscall(long number, ...) {
  va_list list;
  va_start(list, number);
  std::array<long, 6> words{};
  for (long& word : words) word = va_arg(list, long);
  va_end(list);
  if (number != SYS_perf_event_open || !active_kernel) {
    return __real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
  }
  EXPECT_EQ(static_cast<int>(words[3]), -1) << "group";
  EXPECT_EQ(words[4], PERF_FLAG_FD_CLOEXEC);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return open_simulated_event(*reinterpret_cast<perf_event_attr*>(words[0]),
                              static_cast<pid_t>(words[1]), static_cast<int>(words[2]));
}

int __wrap_ioctl(int fd, unsigned long request, void* argument) {
  if (!active_kernel || !active_kernel->ioctl_driver) return __real_ioctl(fd, request, argument);
  return result_of(active_kernel->ioctl_driver(fd, request, argument));
}
}
// NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage)

}  // namespace jobwatt::measure
