#include "measure/sources/job/profile.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/programs.hpp"
#include "measure/sources/common/perf_event.hpp"
#include "measure/sources/job/profiler_protocol.hpp"
#include "measure/sources/job/slurm_tasks.hpp"
#include "recording/frame.hpp"
#include "recording/json_payloads.hpp"

namespace jobwatt::measure {
namespace {

// The sampler waits 1.5 s for a first reading, and 0.6 s for a last.
constexpr Nanos attach_timeout = 1200ms;
constexpr Nanos flush_timeout = 500ms;

/// Tells the profiler which processes are the job's, and records what it sends. It is a process of
/// its own, so that neither libdw nor a damaged library can cost the run.
class ProfileSource final : public JobSource {
 public:
  explicit ProfileSource(const SourceContext& context) {
    if (const std::string obstacle = obstacle_to_profiling(context); !obstacle.empty()) {
      warnings_.push_back({"profile-refused"_warning, "there is no profile: " + obstacle});
      return;
    }
    if (context.cgroup_scope == CgroupScope::job) tasks_ = SlurmTasks::of_own_job();
    // Ticks that end when the meters are read get no energy from their neighbours.
    const Instant origin = BootClock::now() - (after(0s) - context.origin);
    const std::vector arguments{std::to_string(origin.time_since_epoch().count()),
                                std::to_string(context.energy_period.count())};
    const fs::path program = profiler_program();
    auto ends = socket_pair(SOCK_STREAM);
    spawn_detached("profile", {ends.second.get()}, [&] {
      ::dup2(ends.second.get(), STDIN_FILENO);
      ::dup2(ends.second.get(), STDOUT_FILENO);
      become_program(program, arguments);
    });
    socket_ = std::move(ends.first);
  }

  void started(const ExecutionInfo& execution) override {
    if (!execution.process || execution.process->enclosed) return;
    const FollowedProcess& process = *execution.process;
    std::string_view kind = process.is_wrapper ? profiler_line::wrapper : profiler_line::process;
    if (process.is_attached) kind = profiler_line::attached;
    ask(fmt::format("{} {}", kind, process.pid));
    has_job_ = has_new_job_ = true;
  }

  void ended(const std::string& /*key*/) override {}

  void read(Sample& sample) override {
    if (tasks_) follow_slurm_tasks();
    if (sample.is_last()) ask(std::string(profiler_line::flush));
    const Nanos start_wait = std::exchange(has_new_job_, false) ? attach_timeout : 0s;
    receive(sample, after(sample.is_last() ? flush_timeout : start_wait));
    if (sample.is_last() && socket_ && !has_job_ && !tasks_) {
      warnings_.push_back(
          {"profile-refused"_warning,
           R"(there is no profile: outside Slurm, "jobwatt start" has no processes to follow; use "jobwatt run --profile")"});
    }
    for (recording::Notice& warning : std::exchange(warnings_, {})) sample.warn(std::move(warning));
  }

  /// Whatever the period, the profiler must not wait for room in the socket.
  Nanos next_reading_within() const override {
    if (!socket_) return Nanos::max();
    return tasks_ ? 250ms : 1s;
  }

 private:
  void ask(std::string line) {
    line += '\n';
    if (::send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL | MSG_DONTWAIT) > 0)
      ++unanswered_;
  }

  /// They are Slurm's children, so they inherit nothing from a wrapper.
  void follow_slurm_tasks() {
    tasks_->update(newest_pid_.read());
    std::vector<const LiveProcess*> processes;
    tasks_->list(processes);
    std::set<pid_t> living;
    for (const LiveProcess* process : processes) {
      living.insert(process->pid);
      if (!named_.contains(process->pid) && !living.contains(process->stat.parent))
        ask(fmt::format("{} {}", profiler_line::process, process->pid));
    }
    named_ = std::move(living);
  }

  /// Takes what has come, and waits until `deadline` for the answers that are due.
  void receive(Sample& sample, Deadline deadline) {
    const recording::FrameScanner::Handler take = [&](recording::FrameKind kind,
                                                      std::string_view payload) {
      if (kind == recording::FrameKind::heartbeat) --unanswered_;
      if (kind == recording::FrameKind::profile && (has_job_ || tasks_))
        sample.add_profile(std::string(payload));
      if (kind != recording::FrameKind::events) return;
      for (const recording::Event& event :
           recording::decode_events(payload).value_or(std::vector<recording::Event>()))
        warnings_.push_back(std::get<recording::Notice>(event));
    };
    std::array<char, 1U << 14> chunk;
    while (socket_ && await_readable(socket_.get(), unanswered_ > 0 ? deadline : after(0s))) {
      const ssize_t count = ::read(socket_.get(), chunk.data(), chunk.size());
      if (count > 0) {
        scanner_.feed({chunk.data(), static_cast<std::size_t>(count)}, take);
        continue;
      }
      socket_.close();
      warnings_.push_back({"profile-incomplete"_warning,
                           R"x(the profiler ended early, so the rest of the run is "(unseen)")x"});
    }
  }

  Descriptor socket_;
  recording::FrameScanner scanner_;
  int unanswered_ = 0;
  bool has_job_ = false;
  bool has_new_job_ = false;
  std::vector<recording::Notice> warnings_;
  std::unique_ptr<SlurmTasks> tasks_;  ///< Where the job is a whole allocation.
  std::set<pid_t> named_;              ///< Their processes that the profiler knows of.
  NewestPid newest_pid_;
};

Discovery discover_profile(const SourceContext& context) {
  return {.source = std::make_unique<ProfileSource>(context)};
}

}  // namespace

std::string obstacle_to_profiling(const SourceContext& context) {
  if (::access(profiler_program().c_str(), X_OK) != 0)
    return "this jobwatt was built without its profiler, which needs libdw";
  perf_event_attr trial{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK};
  trial.exclude_kernel = trial.exclude_hv = 1;
  if (open_perf_event(trial, 0, -1)) return "";
  const Discovery failure = failed_perf_discovery(context, "task-clock", 2);
  return failure.problem +
         (failure.remedy.empty() ? "" : "; ask an administrator to: " + failure.remedy);
}

extern const SourceType profile_source{
    .name = "profile",
    .description = "Samples of the job's call stacks",
    .discover = discover_profile,
    .pace = Pace::resource,
    .measures_job = true,
    .runs_as_root = false,
    .is_sensor = false,
    .is_wanted = [](const SourceContext& context) { return context.profile; },
};

}  // namespace jobwatt::measure
