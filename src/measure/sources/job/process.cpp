#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "measure/sources/common/file_source.hpp"
#include "measure/sources/job/program_times.hpp"
#include "measure/sources/job/resident_memory.hpp"
#include "measure/sources/job/slurm_cgroup.hpp"
#include "measure/sources/job/slurm_tasks.hpp"
#include "measure/sources/job/thread_states.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

class ProcessSource final : public JobSource {
 public:
  explicit ProcessSource(const SourceContext& context)
      : cgroup_has_cpu_time_(slurm_counts_cpu_time(context)),
        tasks_(context.cgroup_scope == CgroupScope::job ? SlurmTasks::of_own_job() : nullptr),
        programs_(context) {
    account_named(device_name::job);
    if (tasks_)
      process_count_ = add_series(gauge_series(device_name::job, quantity::processes, ""));
    queued_ = add_series(gauge_series(device_name::job, quantity::queued_threads, "threads"));
    blocked_ = add_series(gauge_series(device_name::job, quantity::blocked_threads, "threads"));
  }

  void started(const ExecutionInfo& execution) override {
    last_start_ = BootClock::now();
    if (execution.process) follow(execution.key, *execution.process);
  }

  void ended(const std::string& key) override { ended_.push_back(key); }

  void read(Sample& sample) override {
    if (is_wrapper_hidden_) {
      sample.warn(
          {"usage-incomplete"_warning,
           "/proc does not show the job's processes, so its share cannot go by CPU time, "
           "and its CPU time and memory lack any process that its parent did not wait for"});
      return;
    }
    const Nanos cpu_before = reads_sooner_ ? thread_cpu_time() : 0s;
    update_accounts();
    if (reads_sooner_) budget_.spend(thread_cpu_time() - cpu_before);
    // The first account is the job's, and has the processes of all the others.
    memory_.update(accounts_[0].processes);
    for (const Account& account : accounts_) {
      if (!account.now) continue;
      sample.set(account.first_series, account.now->cpu_ticks);
      sample.set(account.first_series + 1, memory_.kib(account.processes) / page_kib_);
      sample.set(account.first_series + 2, account.now->read_bytes);
      sample.set(account.first_series + 3, account.now->written_bytes);
    }
    if (tasks_) sample.set(process_count_, std::ssize(accounts_[0].processes));
    if (const Account& job = accounts_[0]; job.now) {
      programs_.update(job.processes, job.now->cpu_ticks * clock_tick(), sample);
      const ThreadStates::Counts waiting = threads_.count(job.processes);
      sample.set(queued_, waiting.queued);
      sample.set(blocked_, waiting.blocked);
    }
    if (!ended_.empty()) {
      warn_of_unseen_cpu_time(sample);
      warn_of_unseen_memory(sample);
    }
    for (const std::string& key : std::exchange(ended_, {})) {
      const auto found = std::ranges::find(followed_, key, &FollowedExecution::key);
      if (found != followed_.end()) forget(found->pid);
    }
    reads_sooner_ = next_reading_within() < 1s;
  }

  /// Readings come closer together after a start, in proportion to the time since. So a short job
  /// has some too, and what a Slurm task or an attached process uses after its last one is a small
  /// part of its whole.
  Nanos next_reading_within() const override {
    if (!last_start_ || !budget_.has_credit()) return Nanos::max();
    const int part = (tasks_ && !cgroup_has_cpu_time_) || has_attached_ ? 25 : 2;
    return std::min(std::max<Nanos>((BootClock::now() - *last_start_) / part, 20ms),
                    programs_.next_reading_within());
  }

 private:
  /// What is shown under one device's name. They are in the order of the catalog's devices.
  struct Account {
    SeriesIndex first_series = 0;
    TreeUsage forgotten;
    std::optional<TreeUsage> now;
    std::vector<const LiveProcess*> processes;
  };

  struct FollowedExecution {
    std::string key;
    pid_t pid;
    ProcessTree tree;
    std::vector<std::size_t> accounts;
  };

  void follow(const std::string& key, const FollowedProcess& process) {
    forget(process.pid);
    has_followed_ = true;
    if (tasks_) tasks_->update(newest_pid_.read());
    std::vector<std::size_t> accounts;
    if (!process.enclosed && !(tasks_ && tasks_->contains(process.pid))) {
      accounts.push_back(0);
      if (tasks_) tasks_->exclude(process.pid);
      if (process.is_wrapper) programs_.expect_job_of(process.pid);
    }
    if (!process.device.empty() && process.device != device_name::job) {
      accounts.push_back(account_named(process.device));
    }
    if (accounts.empty()) return;
    ProcessTree tree(process.pid, newest_pid_.read(), !process.is_wrapper);
    tree.count_from_now();
    if (process.is_attached) tree.count_past_exits();
    has_attached_ |= process.is_attached;
    // A worker that was found by looking may just have ended, but a wrapper waits for us.
    is_wrapper_hidden_ |= process.is_wrapper && tree.is_empty() && kill(process.pid, 0) == 0;
    followed_.push_back({key, process.pid, std::move(tree), accounts});
  }

  void forget(pid_t pid) {
    const auto found = std::ranges::find(followed_, pid, &FollowedExecution::pid);
    if (found == followed_.end()) return;
    for (const std::size_t account : found->accounts) {
      accounts_[account].forgotten += found->tree.usage();
    }
    if (tasks_) tasks_->stop_excluding(pid);
    followed_.erase(found);
  }

  void update_accounts() {
    for (Account& account : accounts_) {
      account.now.reset();
      account.processes.clear();
    }
    Account& job = accounts_[0];
    // Until there is something to follow, the job's usage is unknown and not zero.
    if (has_followed_ || tasks_) job.now = job.forgotten;
    const pid_t newest = followed_.empty() && !tasks_ ? 0 : newest_pid_.read();
    if (tasks_) {
      if (tasks_->update(newest)) last_start_ = BootClock::now();
      *job.now += tasks_->usage();
      tasks_->list(job.processes);
    }
    for (FollowedExecution& followed : followed_) {
      followed.tree.update(newest);
      for (const std::size_t index : followed.accounts) {
        Account& account = accounts_[index];
        if (!account.now) account.now = account.forgotten;
        *account.now += followed.tree.usage();
        followed.tree.list(account.processes);
      }
    }
  }

  void warn_of_unseen_cpu_time(Sample& sample) const {
    if (cgroup_has_cpu_time_) return;
    const TreeUsage job = accounts_[0].now.value_or(TreeUsage{});
    const double unseen_s = job.unseen_ticks * to_seconds(clock_tick());
    if (unseen_s < 0.1 || job.unseen_ticks < 0.05 * static_cast<double>(job.cpu_ticks)) return;
    const bool lacks_clocks = std::ranges::any_of(followed_, [](const FollowedExecution& followed) {
      return followed.tree.loses_children();
    });
    std::string_view cause =
        "children of a process that ignores SIGCHLD ended before that was seen";
    if (has_attached_) {
      cause =
          "its processes ended between readings, and perf events could not follow them; start the "
          "job under jobwatt to count all: jobwatt run -- PROGRAM";
    } else if (lacks_clocks) {
      cause =
          "a process ignores SIGCHLD, so only perf events could count its short-lived children, "
          "and those are forbidden here";
    } else if (tasks_) {
      cause =
          "its tasks or their children ended between readings, and Slurm counts no CPU time here; "
          "to count whole tasks, wrap each rank: srun jobwatt run -- PROGRAM";
    }
    sample.warn({"cpu-time-incomplete"_warning,
                 fmt::format("the job's CPU time and share may lack about {} of CPU time: {}",
                             format_seconds(unseen_s), cause)});
  }

  void warn_of_unseen_memory(Sample& sample) const {
    constexpr std::int64_t least_kib = 16 << 10;
    const std::int64_t uncertain_kib = memory_.possible_peak_kib() - memory_.peak_kib();
    if (uncertain_kib < std::max(least_kib, memory_.peak_kib() / 10)) return;
    sample.warn(
        {"memory-incomplete"_warning,
         fmt::format("the job's peak memory may be up to {}: which pages its processes share could "
                     "not be read, or not without slowing them",
                     format_bytes(1024 * static_cast<double>(memory_.possible_peak_kib())))});
  }

  std::size_t account_named(std::string_view name) {
    const auto& devices = catalog().devices;
    const std::size_t index = std::ranges::find(devices, name, &Device::name) - devices.begin();
    if (index < accounts_.size()) return index;
    add_device({.name = std::string(name)});
    accounts_.push_back({.first_series = add_series(tick_series(name))});
    const auto page = static_cast<double>(1024 * page_kib_);
    add_series(gauge_series(name, quantity::memory, "B", {page, clock_tick()}));
    add_series(counter_series(name, quantity::read, "B", {1, clock_tick()}));
    add_series(counter_series(name, quantity::written, "B", {1, clock_tick()}));
    return index;
  }

  NewestPid newest_pid_;
  std::int64_t page_kib_ = sysconf(_SC_PAGESIZE) / 1024;
  bool cgroup_has_cpu_time_;
  std::unique_ptr<SlurmTasks> tasks_;  ///< Where the job is a whole allocation.
  ProgramTimes programs_;
  ThreadStates threads_;
  SeriesIndex process_count_ = 0;
  SeriesIndex queued_ = 0;
  SeriesIndex blocked_ = 0;
  std::vector<Account> accounts_;
  std::vector<FollowedExecution> followed_;
  ResidentMemory memory_;
  bool has_followed_ = false;
  bool has_attached_ = false;
  bool is_wrapper_hidden_ = false;
  std::vector<std::string> ended_;  ///< They wait for their last reading.

  std::optional<Instant>
      last_start_;                  ///< Of an execution or a Slurm task, or the end of such a task.
  CpuBudget budget_{500ms, 0.001};  ///< For the readings that come sooner than the period.
  bool reads_sooner_ = false;
};

Discovery discover_process(const SourceContext& context) {
  const fs::path own = "/proc/self/stat";
  if (!SensorFile(own)) return failed_discovery("read", own);
  return {.source = std::make_unique<ProcessSource>(context)};
}

}  // namespace

extern const SourceType process_source{
    .name = "process",
    .description = "CPU time, memory and I/O of the job",
    .discover = discover_process,
    .pace = Pace::resource,
    .measures_job = true,
};

}  // namespace jobwatt::measure
