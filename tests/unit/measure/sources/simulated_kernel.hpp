#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "base/descriptor.hpp"

namespace jobwatt::measure {

/// While one exists, it answers the product's perf_event_open and ioctl calls, which the linker
/// sends here.
struct SimulatedKernel {
  struct PerfEvent {
    perf_event_attr attributes;
    pid_t pid;
    int cpu;
    Descriptor feed;

    /// The product's next read of the event gives these words.
    void count(const std::vector<std::uint64_t>& words) const;
  };

  SimulatedKernel();
  SimulatedKernel(const SimulatedKernel&) = delete;
  SimulatedKernel& operator=(const SimulatedKernel&) = delete;
  ~SimulatedKernel();

  // Both return 0 or an errno value.
  std::function<int(const perf_event_attr&)> perf_verdict;
  std::function<int(int fd, unsigned long request, void* argument)> ioctl_driver;

  std::vector<PerfEvent> perf_events;
};

}  // namespace jobwatt::measure
