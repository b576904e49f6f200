#include "measure/profiler/profiler.hpp"

#include <unistd.h>

#include <set>
#include <unordered_map>

#include <fmt/format.h>

#include "base/child_processes.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "measure/profiler/sampled_process.hpp"
#include "measure/sources/job/profiler_protocol.hpp"
#include "measure/sources/job/program_name.hpp"
#include "recording/frame.hpp"
#include "recording/json_payloads.hpp"

namespace jobwatt::measure::profiler {
namespace {

constexpr Nanos write_period = 1s;

void send_frame(recording::FrameKind kind, std::string_view payload) {
  std::string frame;
  append_frame(frame, kind, payload);
  write_all(STDOUT_FILENO, frame);
}

/// A ring of 1 MiB holds 0.6 s of a busy CPU. Other runs of the user may leave less room, though.
std::optional<TaskEvents> open_sampling_events() {
  for (std::size_t bytes = 1U << 20; bytes >= 1U << 18; bytes /= 2) {
    if (auto events = TaskEvents::open(Unwinder::attributes(sample_period), bytes)) return events;
  }
  return std::nullopt;
}

class Profiler {
 public:
  Profiler(const TickGrid& grid, FindRank find_rank)
      : find_rank_(find_rank),
        writer_(numbers_, grid, sample_period),
        events_(open_sampling_events()) {
    if (!events_)
      warn("profile-refused"_warning,
           fmt::format(R"(there is no profile: cannot map perf's buffers: {}; see "ulimit -l")",
                       errno_text()));
  }

  void serve() {
    if (events_) write(true);  // so that the recording has a profile, also if nothing runs
    const std::size_t samples_in_ring = events_ ? events_->ring_bytes() / copied_stack_bytes : 64;
    const Nanos drain_period =
        sample_period * std::min<std::int64_t>(static_cast<std::int64_t>(samples_in_ring / 3), 20);
    LineReader lines(STDIN_FILENO);
    for (Deadline next_write = after(write_period); !lines.has_ended();) {
      const std::optional<std::string> line = lines.next(after(drain_period));
      if (events_) events_->drain(std::bind_front(&Profiler::take, this));
      if (events_ && line) obey(*line);
      if (line) send_frame(recording::FrameKind::heartbeat, {});
      if (!events_ || !passed(next_write)) continue;
      write(false);
      next_write = after(write_period);
    }
    for (const auto& [pid, process] : processes_) remove_python_map(pid);
  }

 private:
  struct Process : SampledProcess {
    AddressSpace space;
    bool is_wrapper = false;
    bool is_ours = false;  ///< A helper of jobwatt, or its child.
    bool has_looked_for_rank = false;

    bool counts() const { return !is_wrapper && !is_ours; }
  };

  void warn(const char* code, const std::string& message) {
    if (!warned_.insert(code).second) return;
    const recording::Event notice = recording::Notice{code, message};
    send_frame(recording::FrameKind::events, recording::encode_events({&notice, 1}));
  }

  void remove_python_map(pid_t pid) const {
    if (owns_python_maps_) AddressSpace::remove_python_map(pid);
  }

  void obey(std::string_view line) {
    const std::string_view command = take_word(line);
    if (command == profiler_line::flush) return write(true);
    if (command == profiler_line::attached) owns_python_maps_ = false;
    const pid_t root = parse_integer<pid_t>(line).value_or(0);
    attach(root, command == profiler_line::wrapper);
    for (const pid_t pid : descendants_of({root})) {
      events_->drain(std::bind_front(&Profiler::take, this));  // it may have inherited by now
      attach(pid, false);
    }
  }

  /// For a process of whose start no record has told. Null if it is known or has ended.
  Process* add_running(pid_t pid) {
    const std::optional<ProcessStat> stat = stat_process(pid);
    if (!stat || processes_.contains(pid)) return nullptr;
    const auto parent = processes_.find(stat->parent);
    const bool is_below_ours = parent != processes_.end() && parent->second.is_ours;
    Process& process = processes_[pid];
    process.is_ours = is_below_ours;
    process.started = BootClock::now();
    process.count_from(*stat);
    name(pid, process, read_trimmed(proc_folder(pid) / "comm").value_or(""));
    read_mappings(pid, process);
    return &process;
  }

  static void read_mappings(pid_t pid, Process& process) {
    process.space = AddressSpace::from_proc_maps(read_file(proc_folder(pid) / "maps").value_or(""));
  }

  void attach(pid_t pid, bool is_wrapper) {
    Process* process = add_running(pid);
    if (process == nullptr || process->is_ours) return;
    process->is_wrapper = is_wrapper;
    for (const pid_t thread : threads_of(pid)) {
      if (events_->attach(thread)) continue;
      warn("profile-incomplete"_warning,
           "the profile lacks some processes, since perf events could not be put on them: " +
               errno_text());
      break;
    }
    read_mappings(pid, *process);  // it may have mapped more before the events were there
  }

  void name(pid_t pid, Process& process, std::string_view comm) {
    process.is_ours |= comm.starts_with(helper_prefix);
    process.program = numbers_.program(program_name_of(pid, comm));
    process.has_looked_for_rank = false;
  }

  void take_fork(const PerfRecord& record) {
    const auto parent = processes_.find(record.at<pid_t>(4));
    if (record.at<pid_t>(8) != record.pid() || parent == processes_.end()) return;  // or a thread
    Process child{.space = parent->second.space.forked(), .is_ours = parent->second.is_ours};
    child.program = parent->second.program;
    child.started = record.time;
    processes_.insert_or_assign(record.pid(), std::move(child));
  }

  void take_sample(const PerfRecord& record, Process& process) {
    if (!process.counts()) return;
    const pid_t pid = record.pid();
    if (!std::exchange(process.has_looked_for_rank, true))
      process.rank =
          find_rank_(Environment::parse(read_file(proc_folder(pid) / "environ").value_or("")));
    process.add_sample(unwinder_.unwind(record, process.space, process.program), record.time,
                       record.at<pid_t>(4) == pid, context_);
  }

  void take(const PerfRecord& record) {
    if (record.type == PERF_RECORD_FORK) return take_fork(record);
    const pid_t pid = record.pid();
    if (record.type == PERF_RECORD_SAMPLE && !processes_.contains(pid)) add_running(pid);
    const auto entry = processes_.find(pid);
    if (entry == processes_.end()) return;
    Process& process = entry->second;
    if (record.type == PERF_RECORD_SAMPLE) {
      take_sample(record, process);
    } else if (record.type == PERF_RECORD_MMAP2) {
      const auto begin = record.at<std::uint64_t>(8);
      process.space.map(begin, {begin + record.at<std::uint64_t>(16), record.at<std::uint64_t>(24),
                                record.at<std::uint64_t>(40), std::string(record.text_at(64))});
    } else if (record.type == PERF_RECORD_COMM && record.at<pid_t>(4) == pid) {
      const bool is_exec = (record.misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
      if (is_exec) process.space = {};
      if (is_exec || record.text_at(8).starts_with(helper_prefix))
        name(pid, process, record.text_at(8));
    } else if (record.type == PERF_RECORD_READ) {
      process.add_ended_thread(Nanos(record.at<std::int64_t>(8)));
    } else if (record.type == PERF_RECORD_EXIT) {
      process.ended = record.time;  // of its latest thread
    }
  }

  void write(bool all) {
    // The records of a process that is gone by now are in the drain that follows.
    std::vector<std::pair<pid_t, std::optional<ProcessStat>>> states;
    states.reserve(processes_.size());
    for (const auto& [pid, process] : processes_) states.emplace_back(pid, stat_process(pid));
    events_->drain(std::bind_front(&Profiler::take, this));
    const Instant now = BootClock::now();
    for (const auto& [pid, stat] : states) {
      Process& process = processes_.at(pid);
      if (stat && process.counts()) process.complete(*stat, now, context_);
      if (stat) continue;
      if (process.ended && process.counts()) process.complete_at_end(context_);
      remove_python_map(pid);
      processes_.erase(pid);
    }
    unwinder_.forget_unmapped_files();
    send_frame(recording::FrameKind::profile, writer_.take(now, all));
    if (events_->has_lost_records())
      warn("profile-incomplete"_warning,
           R"x(the profiler could not keep up, so some time is "(unseen)")x");
    if (numbers_.is_past_limit()) {
      warn(
          "profile-limit"_warning,
          fmt::format(R"x(a node has over {} functions or {} call stacks; the rest are "(other)")x",
                      recording::max_functions, recording::max_stacks));
    }
  }

  FindRank find_rank_;
  StackNumbers numbers_{recording::max_functions};
  Unwinder unwinder_{numbers_};
  ProfileWriter writer_;
  SampledProcess::Context context_{numbers_, writer_};
  std::optional<TaskEvents> events_;
  std::unordered_map<pid_t, Process> processes_;
  std::set<std::string> warned_;
  bool owns_python_maps_ = true;  ///< Python writes them because jobwatt asked for them.
};

}  // namespace

void run_profiler(const TickGrid& grid, FindRank find_rank) { Profiler(grid, find_rank).serve(); }

}  // namespace jobwatt::measure::profiler
