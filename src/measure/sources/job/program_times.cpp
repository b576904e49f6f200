#include "measure/sources/job/program_times.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "measure/sources/job/program_name.hpp"

namespace jobwatt::measure {
namespace {

/// Each CPU adds to the cost of every thread that the job makes.
constexpr std::size_t most_cpus_for_events = 16;
constexpr Nanos program_time_unit = 1us;

}  // namespace

ProgramTimes::ProgramTimes(const SourceContext& context)
    : is_profiling_(context.profile),
      wants_events_(context.profile || starts_programs(context.program)),
      may_open_events_(context.may_follow_tasks) {}

void ProgramTimes::open_events() {
  if (!std::exchange(may_open_events_, false)) return;
  if (!is_profiling_ && TaskEvents::allowed_cpus().size() > most_cpus_for_events) {
    why_unseen_ = "following them could slow a job on so many CPUs, but --profile sees them";
    return;
  }
  events_ = TaskEvents::open({}, 256 << 10);
  if (!events_) why_unseen_ = "perf events would see them, but cannot be used: " + errno_text();
}

void ProgramTimes::expect_job_of(pid_t wrapper) {
  if (wants_events_) open_events();
  const bool is_new = wrappers_.insert(wrapper).second;
  if (events_ && is_new && !processes_[wrapper].is_followed) events_->attach(wrapper);
}

void ProgramTimes::follow(pid_t pid, Process& process) {
  // After a loss, it may have inherited events although no record said so.
  if (!events_ || events_->has_lost_records() || std::exchange(process.is_followed, true)) return;
  for (const pid_t thread : threads_of(pid)) events_->attach(thread);
}

void ProgramTimes::rename(pid_t pid, Process& process, std::string_view comm) {
  process.comm = comm;
  process.is_ours |= comm.starts_with(helper_prefix);
  std::string name = program_name_of(pid, comm);
  if (name != process.name) process.is_counted = false;
  process.name = std::move(name);
}

void ProgramTimes::take(const PerfRecord& record) {
  const pid_t pid = record.pid();
  if (record.type == PERF_RECORD_FORK) {
    has_forked_ = true;
    harm_budget_.spend(events_->cpus() * TaskEvents::cost_per_cpu);
    if (record.at<pid_t>(8) != pid) return;  // a thread
    const auto parent = processes_.find(record.at<pid_t>(4));
    const Process child = parent == processes_.end() ? Process() : parent->second;
    Process& known = processes_[pid];
    // A reading may have come between the fork and its record.
    if (known.sightings == 0 || known.readings_since_seen > 1)
      known = {.comm = child.comm, .name = child.name, .is_ours = child.is_ours};
    known.is_followed = true;
    return;
  }
  const auto known = processes_.find(pid);
  if (known == processes_.end()) return;
  if (record.type == PERF_RECORD_COMM && record.at<pid_t>(4) == pid)
    rename(pid, known->second, record.text_at(8));
  if (record.type == PERF_RECORD_READ)
    known->second.ended_threads_cpu += Nanos(record.at<std::int64_t>(8));
}

void ProgramTimes::count(Process& process, Nanos cpu_so_far) {
  if (process.is_ours || process.name.empty() || !tick_begin_) return;
  const Nanos more = std::max<Nanos>(cpu_so_far - process.counted_cpu, 0s);
  if (more == 0s && process.is_counted) return;
  const std::uint32_t program = numbers_.program(process.name);
  if (!std::exchange(process.is_counted, true)) ++tick_processes_[program];
  tick_cpu_[program] += more;
  process.counted_cpu += more;
  seen_cpu_ += more;
}

void ProgramTimes::count_living(const LiveProcess& live, Nanos elapsed) {
  Process& process = processes_[live.pid];
  // In the middle of an exec, the name is new and the arguments are not.
  if (process.comm != live.comm || process.sightings < 2) rename(live.pid, process, live.comm);
  // One that ran before it was the job's, as in a notebook, counts from now.
  const bool is_older = Instant(live.stat.start_ticks * clock_tick()) + 2s < tick_begin_;
  const bool joins = process.sightings == 0 ? is_older : process.readings_since_seen > 1;
  const Nanos cpu = live.stat.own_ticks * clock_tick();
  if (!tick_begin_ || joins) process.counted_cpu = cpu;
  process.readings_since_seen = 0;
  if (cpu > process.counted_cpu && elapsed > 0s) {
    process.busy_cpus = to_seconds(cpu - process.counted_cpu + clock_tick()) / to_seconds(elapsed);
  } else if (elapsed > 5 * clock_tick()) {  // in less, even a busy process may gain no tick
    process.busy_cpus = 0;
  }
  if (++process.sightings > 1 || cpu > 0s) count(process, cpu);
}

/// A process that the listing lacks has ended, or is newer than the listing.
void ProgramTimes::count_ended(Nanos job_cpu, Nanos elapsed) {
  std::vector<Process*> unreported;
  double busy_cpus = 0;
  for (auto& [pid, process] : processes_) {
    const int readings_missed = process.readings_since_seen++;
    if (readings_missed == 0 && process.sightings > 0) continue;
    if (process.ended_threads_cpu > process.counted_cpu) {
      count(process, process.ended_threads_cpu);
    } else if (readings_missed == 1 && process.busy_cpus > 0) {
      busy_cpus += unreported.emplace_back(&process)->busy_cpus;
    }
  }
  // No event told of their last moments. They get what the job gained, up to their last pace.
  const Nanos gained = std::max<Nanos>(job_cpu - seen_cpu_ - unseen_cpu_, 0s);
  const double seconds = std::min(to_seconds(gained), busy_cpus * to_seconds(elapsed));
  for (Process* process : unreported)
    count(*process, process->counted_cpu + from_seconds(seconds * process->busy_cpus / busy_cpus));
  std::erase_if(processes_, [&](const auto& entry) {
    return entry.second.readings_since_seen > 3 && !wrappers_.contains(entry.first);
  });
}

void ProgramTimes::count_unseen(Nanos job_cpu) {
  // /proc rounds the job's time, and each process's, down to ticks.
  const Nanos more = job_cpu - seen_cpu_ - unseen_cpu_;
  if (more < 2 * clock_tick()) return;
  unseen_cpu_ += more;
  tick_cpu_[numbers_.program(recording::profile_name::unseen)] += more;
}

void ProgramTimes::update(std::span<const LiveProcess* const> processes, Nanos job_cpu,
                          Sample& sample) {
  has_forked_ = false;
  if (events_) events_->drain(std::bind_front(&ProgramTimes::take, this));
  if (events_ && !is_profiling_ && !harm_budget_.has_credit()) {
    events_.reset();
    why_unseen_ = "the job starts so many that following them would slow it, but --profile does";
  }
  const Nanos elapsed = tick_begin_ ? BootClock::now() - *tick_begin_ : 0s;
  for (const LiveProcess* live : processes) count_living(*live, elapsed);
  count_ended(job_cpu, elapsed);
  count_unseen(job_cpu);
  if (may_open_events_ && (is_profiling_ || (unseen_cpu_ > 0s && unseen_cpu_ > job_cpu / 50))) {
    open_events();
    for (const pid_t wrapper : wrappers_) follow(wrapper, processes_[wrapper]);
  }
  for (const LiveProcess* live : processes) follow(live->pid, processes_[live->pid]);
  add_tick(sample);
  warn(sample, job_cpu);
}

void ProgramTimes::add_tick(Sample& sample) {
  const Instant now = BootClock::now();
  const std::optional<Instant> begin = std::exchange(tick_begin_, now);
  // The first frame may be empty. It says that no tick means no work.
  if (begin && tick_cpu_.empty()) return;
  recording::Profile profile{.kind = recording::ProfileKind::programs, .unit = program_time_unit};
  recording::ProfileTick& tick =
      profile.ticks.emplace_back(recording::ProfileTick{begin.value_or(now), now});
  for (const auto& [program, cpu] : std::exchange(tick_cpu_, {}))
    tick.cpu.push_back({program, static_cast<std::uint64_t>(cpu / program_time_unit)});
  for (const auto& [program, started] : std::exchange(tick_processes_, {}))
    tick.processes.push_back({program, started});
  numbers_.describe_new(profile);
  sample.add_profile(encode_profile(profile));
}

void ProgramTimes::warn(Sample& sample, Nanos job_cpu) const {
  if (numbers_.is_past_limit()) {
    sample.warn({"profile-limit"_warning,
                 fmt::format(R"x(a node ran over {} programs; the rest are "(other)")x",
                             recording::max_programs)});
  }
  if (sample.is_last() && !is_profiling_ && !why_unseen_.empty() && unseen_cpu_ > 200ms &&
      unseen_cpu_ > job_cpu / 10) {
    sample.warn({"programs-unseen"_warning,
                 "some programs ended before they could be named; " + why_unseen_});
  }
}

}  // namespace jobwatt::measure
