#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "base/error.hpp"
#include "measure/sources/common/describe.hpp"
#include "measure/sources/common/perf_event.hpp"
#include "measure/sources/common/sensor_file.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

struct CpuEvent {
  std::string_view quantity;
  perf_hw_id config;
};

/// In the order of the series.
constexpr std::array<CpuEvent, 2> cpu_events{
    {{quantity::cycles, PERF_COUNT_HW_CPU_CYCLES},
     {quantity::instructions, PERF_COUNT_HW_INSTRUCTIONS}}};

struct CpuEventOptions {
  /// The types of the PMUs that count. A 0 leaves the choice to the kernel.
  std::vector<std::uint64_t> pmus{0};
  bool user_only = false;
};

/// A hybrid CPU has a PMU for each kind of core, and an event counts on only one of them.
std::vector<std::uint64_t> core_pmus(const SourceContext& context) {
  const fs::path root = context.sysfs / "bus/event_source/devices";
  std::vector<std::uint64_t> types;
  for (const std::string& name : list_folder(root)) {
    // Other PMUs have a "cpumask" in its place.
    if (read_trimmed(root / name / "cpus").value_or("").empty()) continue;
    if (const auto type = read_integer(root / name / "type")) types.push_back(*type);
  }
  return types;
}

/// One descriptor for each PMU. On failure there is none and errno says why.
std::vector<Descriptor> open_cpu_event(const CpuEvent& event, pid_t pid,
                                       const CpuEventOptions& options) {
  constexpr int pmu_type_shift = 32;  // PERF_PMU_TYPE_SHIFT, which older headers lack
  std::vector<Descriptor> opened;
  for (const std::uint64_t pmu : options.pmus) {
    perf_event_attr attributes{.type = PERF_TYPE_HARDWARE,
                               .config = pmu << pmu_type_shift | event.config};
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.inherit = 1;
    attributes.exclude_kernel = attributes.exclude_hv = options.user_only ? 1 : 0;
    if (opened.emplace_back(open_perf_event(attributes, pid, -1))) continue;
    const int failure = errno;
    opened.clear();
    errno = failure;
    break;
  }
  return opened;
}

class PerfCpuSource final : public JobSource {
 public:
  explicit PerfCpuSource(CpuEventOptions options) : options_(std::move(options)) {
    add_device({.name = std::string(device_name::job)});
    for (const CpuEvent& event : cpu_events) {
      add_series(counter_series(device_name::job, event.quantity, "", {1, 10ms}));
    }
  }

  void started(const ExecutionInfo& execution) override {
    if (!execution.process || execution.process->enclosed) return;
    for (SeriesIndex series = 0; series < cpu_events.size(); ++series) {
      auto events = open_cpu_event(cpu_events[series], execution.process->pid, options_);
      const int failure = events.empty() ? errno : 0;
      counters_.push_back({execution.key, series, std::move(events), failure});
    }
  }

  void ended(const std::string& key) override {
    for (Counter& counter : counters_) counter.has_ended |= counter.execution == key;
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
    std::erase_if(counters_, [](const Counter& counter) { return counter.has_ended; });
  }

 private:
  /// The layout that `read_format` asks for.
  struct Count {
    std::uint64_t value = 0;
    std::uint64_t enabled_ns = 0;
    std::uint64_t running_ns = 0;
  };

  struct Counter {
    std::string execution;
    SeriesIndex series;
    std::vector<Descriptor> events;
    int open_failure;
    Count last;
    bool has_ended = false;
  };

  /// Returns 0 or an errno value.
  int advance(Counter& counter) {
    if (counter.events.empty()) return counter.open_failure;
    // Each PMU's event is enabled all the time, and runs while the job is on its kind of core.
    Count now;
    for (const Descriptor& event : counter.events) {
      Count part;
      const ssize_t size = ::read(event.get(), &part, sizeof part);
      if (size != sizeof part) return size < 0 ? errno : ENODATA;
      now.value += part.value;
      now.enabled_ns = std::max(now.enabled_ns, part.enabled_ns);
      now.running_ns += part.running_ns;
    }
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

  CpuEventOptions options_;
  std::vector<Counter> counters_;
  std::array<std::int64_t, cpu_events.size()> totals_{};
};

Discovery discover_perf_cpu(const SourceContext& context) {
  const auto works = [](CpuEventOptions& options) {
    if (!open_cpu_event(cpu_events[0], 0, options).empty()) return true;
    options.user_only = errno == EACCES || errno == EPERM;
    return options.user_only && !open_cpu_event(cpu_events[0], 0, options).empty();
  };
  // Older kernels for Arm have several PMUs, and no way to choose one for these events.
  if (CpuEventOptions hybrid{core_pmus(context)}; hybrid.pmus.size() > 1 && works(hybrid)) {
    return {.source = std::make_unique<PerfCpuSource>(std::move(hybrid))};
  }
  if (CpuEventOptions plain; works(plain)) {
    return {.source = std::make_unique<PerfCpuSource>(std::move(plain))};
  }
  return failed_perf_discovery(context, cpu_events[0].quantity, 2);
}

}  // namespace

extern const SourceType perf_cpu_source{
    .name = "perf-cpu",
    .description = "Cycles and instructions of the job",
    .discover = discover_perf_cpu,
    .pace = Pace::resource,
    .measures_job = true,
    .runs_as_root = false,  // it needs a process that has not started yet
};

}  // namespace jobwatt::measure
