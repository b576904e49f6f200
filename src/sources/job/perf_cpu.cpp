#include <unistd.h>

#include <array>
#include <cmath>

#include <fmt/format.h>

#include "base/error.hpp"
#include "sources/common/describe.hpp"
#include "sources/common/perf_event.hpp"
#include "sources/discoveries.hpp"

namespace jobwatt {
namespace {

struct CpuEvent {
  std::string_view quantity;
  perf_hw_id config;
};

/// In the order of the series.
constexpr std::array<CpuEvent, 2> cpu_events{
    {{quantity::cycles, PERF_COUNT_HW_CPU_CYCLES},
     {quantity::instructions, PERF_COUNT_HW_INSTRUCTIONS}}};

Descriptor open_cpu_event(const CpuEvent& event, pid_t pid, bool user_only) {
  perf_event_attr attributes{.type = PERF_TYPE_HARDWARE, .config = event.config};
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attributes.inherit = 1;
  attributes.exclude_kernel = attributes.exclude_hv = user_only ? 1 : 0;
  return open_perf_event(attributes, pid, -1);
}

class PerfCpuSource final : public Source {
 public:
  explicit PerfCpuSource(bool user_only) : user_only_(user_only) {
    add_device({.name = std::string(device_name::job)});
    for (const CpuEvent& event : cpu_events) {
      add_series(counter_series(device_name::job, event.quantity, "", {1, 10ms}));
    }
  }

  void follow(const FollowedProcess& process) override {
    if (process.enclosed) return;
    for (SeriesIndex series = 0; series < cpu_events.size(); ++series) {
      Descriptor event = open_cpu_event(cpu_events[series], process.pid, user_only_);
      const int failure = event ? 0 : errno;
      counters_.push_back({process.pid, series, std::move(event), failure});
    }
  }

  void forget(pid_t pid) override {
    std::erase_if(counters_, [&](const Counter& counter) { return counter.pid == pid; });
  }

  void read(Sample& sample) override {
    std::array<bool, cpu_events.size()> incomplete{};
    for (Counter& counter : counters_) {
      if (!sample.wants(counter.series)) continue;
      if (const int failure = advance(counter); failure != 0) {
        incomplete[counter.series] = true;
        sample.fail(fmt::format("cannot count the job's {}: {}",
                                cpu_events[counter.series].quantity, errno_text(failure)));
      }
    }
    for (SeriesIndex series = 0; series < cpu_events.size(); ++series) {
      if (!incomplete[series]) sample.set(series, totals_[series]);
    }
  }

 private:
  /// The layout that `read_format` asks for.
  struct Count {
    std::uint64_t value = 0;
    std::uint64_t enabled_ns = 0;
    std::uint64_t running_ns = 0;
  };

  struct Counter {
    pid_t pid;
    SeriesIndex series;
    Descriptor event;
    int open_failure;
    Count last;
  };

  /// Returns 0 or an errno value.
  int advance(Counter& counter) {
    if (!counter.event) return counter.open_failure;
    Count now;
    const ssize_t size = ::read(counter.event.get(), &now, sizeof now);
    if (size != sizeof now) return size < 0 ? errno : ENODATA;
    // The kernel takes turns when there are more events than hardware counters. An interval
    // without a turn joins the next.
    const auto enabled = static_cast<double>(now.enabled_ns - counter.last.enabled_ns);
    const auto running = static_cast<double>(now.running_ns - counter.last.running_ns);
    if (running == 0) return enabled == 0 ? 0 : EBUSY;
    const auto counted = static_cast<double>(now.value - counter.last.value);
    totals_[counter.series] += std::llround(counted * enabled / running);
    counter.last = now;
    return 0;
  }

  bool user_only_;
  std::vector<Counter> counters_;
  std::array<std::int64_t, cpu_events.size()> totals_{};
};

}  // namespace

Discovery discover_perf_cpu(const SourceContext& context) {
  if (open_cpu_event(cpu_events[0], 0, false)) {
    return {.source = std::make_unique<PerfCpuSource>(false)};
  }
  if ((errno == EACCES || errno == EPERM) && open_cpu_event(cpu_events[0], 0, true)) {
    return {.source = std::make_unique<PerfCpuSource>(true)};
  }
  return failed_perf_discovery(context, cpu_events[0].quantity, 2);
}

}  // namespace jobwatt
