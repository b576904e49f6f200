#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>

#include "measure/sources/job/cpu_budget.hpp"
#include "measure/sources/job/process_tree.hpp"
#include "measure/sources/job/stack_numbers.hpp"
#include "measure/sources/job/task_events.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {

/// The job's CPU time by program. /proc gives that of the processes that live through a reading,
/// and perf events the rest.
///
/// The events slow the making of each thread, and the first on a node takes some 15 ms to open. So
/// they are used only for a job that needs them, and only while they cost it under 1%.
class ProgramTimes {
 public:
  explicit ProgramTimes(const SourceContext& context);

  /// Before the wrapper forks the job.
  void expect_job_of(pid_t wrapper);
  /// Adds a tick up to now. `job_cpu` is the job's running total, and holds what was not seen.
  void update(std::span<const LiveProcess* const> processes, Nanos job_cpu, Sample& sample);
  /// While processes come and go, the rings need emptying more often.
  Nanos next_reading_within() const { return has_forked_ ? 100ms : Nanos::max(); }

 private:
  struct Process {
    std::string comm;
    std::string name;
    Nanos counted_cpu{};
    Nanos ended_threads_cpu{};
    double busy_cpus = 0;     ///< Between its last two sightings.
    bool is_counted = false;  ///< Among the processes of its name.
    bool is_followed = false;
    bool is_ours = false;  ///< A helper of jobwatt, or its child.
    int readings_since_seen = 0;
    int sightings = 0;
  };

  void open_events();
  void follow(pid_t pid, Process& process);
  void take(const PerfRecord& record);
  static void rename(pid_t pid, Process& process, std::string_view comm);
  void count(Process& process, Nanos cpu_so_far);
  void count_living(const LiveProcess& live, Nanos elapsed);
  void count_ended(Nanos job_cpu, Nanos elapsed);
  void count_unseen(Nanos job_cpu);
  void add_tick(Sample& sample);
  void warn(Sample& sample, Nanos job_cpu) const;

  bool is_profiling_;
  bool wants_events_;
  bool may_open_events_;
  std::optional<TaskEvents> events_;
  CpuBudget harm_budget_{50ms, 0.01};
  bool has_forked_ = false;
  std::string why_unseen_;  ///< Why there are no events.

  std::unordered_map<pid_t, Process> processes_;
  std::set<pid_t> wrappers_;
  Nanos seen_cpu_{};
  Nanos unseen_cpu_{};

  StackNumbers numbers_{recording::max_programs};
  std::optional<Instant> tick_begin_;
  std::map<std::uint32_t, Nanos> tick_cpu_;
  std::map<std::uint32_t, std::uint64_t> tick_processes_;
};

}  // namespace jobwatt::measure
