#include "measure/sources/job/process_tree.hpp"

#include <sys/types.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <iterator>
#include <utility>

#include "base/process.hpp"
#include "base/text.hpp"
#include "measure/sources/common/describe.hpp"
#include "measure/sources/common/perf_event.hpp"

namespace jobwatt::measure {
namespace {

/// Perf's task clock keeps the CPU time of a child that nobody waits for, which no file of /proc
/// does.
Descriptor open_task_clock(pid_t thread) {
  perf_event_attr attributes{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK};
  attributes.inherit = 1;
  // A user may open no other kind, and this clock runs on in the kernel all the same.
  attributes.exclude_kernel = attributes.exclude_hv = 1;
  return open_perf_event(attributes, thread, -1);
}

/// One clock for each thread. Nothing if any cannot be opened.
std::optional<std::vector<Descriptor>> open_task_clocks(const std::vector<pid_t>& threads) {
  constexpr std::size_t most_descriptors = 512;
  if (threads.size() > most_descriptors) return std::nullopt;
  std::vector<Descriptor> clocks;
  for (const pid_t thread : threads) {
    Descriptor clock = open_task_clock(thread);
    if (!clock && errno != ESRCH) return std::nullopt;
    if (clock) clocks.push_back(std::move(clock));
  }
  return clocks;
}

Nanos total_time(const std::vector<Descriptor>& clocks) {
  Nanos sum{};
  for (const Descriptor& clock : clocks) {
    std::int64_t count = 0;
    if (::read(clock.get(), &count, sizeof count) == sizeof count) sum += Nanos(count);
  }
  return sum;
}

double in_ticks(Nanos span) { return to_seconds(span) / to_seconds(clock_tick()); }

}  // namespace

pid_t NewestPid::read() const {
  std::array<char, 128> buffer;
  const std::string_view text = load_.head(buffer).value_or("");
  return parse_integer<pid_t>(text.substr(text.rfind(' ') + 1)).value_or(0);
}

TreeUsage& TreeUsage::operator+=(const TreeUsage& other) {
  cpu_ticks += other.cpu_ticks;
  read_bytes += other.read_bytes;
  written_bytes += other.written_bytes;
  unseen_ticks += other.unseen_ticks;
  return *this;
}

ProcessTree::ProcessTree(pid_t root, pid_t newest_pid, bool counts_root)
    : root_(root), counts_root_(counts_root), lists_children_(kernel_lists_children()) {
  admit(root, false);
  if (members_.empty()) return;
  new_processes_ = NewProcesses(root, Instant(members_[0].stat.start_ticks * clock_tick()));
  update(newest_pid);
}

void ProcessTree::adopt(pid_t orphan) {
  admit(orphan, false);
  lost_member_ = true;  // It may have children.
}

void ProcessTree::update(pid_t newest_pid) {
  if (lost_member_ || new_processes_.may_exist(newest_pid)) find_new_members(newest_pid);
  new_processes_.mark(newest_pid);
  lost_member_ = false;
  refresh_and_account();
  if ((ignores_sigchld_ || has_dropped_child_) && !has_tried_clocks_) start_clocks();
  if (clocks_) ticks_by_clocks_ = ticks_before_clocks_ + total_time(*clocks_) / clock_tick();
}

void ProcessTree::count_from_now() {
  ticks_before_clocks_ -= usage().cpu_ticks;
  ticks_by_clocks_ = 0;
  usage_ = {};
}

void ProcessTree::count_past_exits() {
  if (!has_tried_clocks_) start_clocks();
  late_ticks_ = 0;
}

TreeUsage ProcessTree::usage() const {
  TreeUsage usage = usage_;
  if (ticks_by_clocks_ <= usage.cpu_ticks) return usage;
  // Less than this is what /proc rounds away, and no sign that any child was dropped.
  const std::int64_t rounding = 2 * std::ssize(members_) + 2;
  if (ticks_by_clocks_ > usage.cpu_ticks + rounding) {
    usage.unseen_ticks = std::max(usage.unseen_ticks, late_ticks_);
  }
  usage.cpu_ticks = ticks_by_clocks_;
  return usage;
}

void ProcessTree::list(std::vector<const LiveProcess*>& processes) const {
  for (const Member& member : members_) {
    if (counts(member)) processes.push_back(&member);
  }
}

ProcessTree::MemberState ProcessTree::refresh(Member& member) {
  // I/O comes first: if the process is alive afterwards, its parent did not have it before.
  std::array<char, 1024> buffer;
  // A set-user-id program hides its I/O until it is reaped.
  if (const auto io = parse_process_io(member.io_file.head(buffer).value_or(""))) member.io = *io;
  const auto text = member.stat_file.head(buffer);
  if (!text && errno != ESRCH && errno != ENOENT) return MemberState::alive;
  const auto stat = parse_process_stat(text.value_or(""));
  const bool is_first = member.stat.state == '?';
  if (!stat || (!is_first && stat->start_ticks != member.stat.start_ticks))
    return MemberState::gone;
  if (stat->state == 'X') return MemberState::being_reaped;
  member.stat = *stat;
  member.stat.name = {};
  member.comm = stat->name;
  member.stat.parent = pid_from_proc(stat->parent);
  member.is_launcher = stat->name == "srun" || stat->name == "jobwatt";
  return stat->name.starts_with(helper_prefix) ? MemberState::helper : MemberState::alive;
}

void ProcessTree::admit(pid_t pid, bool needs_parent) {
  if (pids_.contains(pid)) return;
  if (needs_parent && !lists_children_) {
    // Most candidates are strangers, which are not worth opening two files for.
    const auto stat = stat_process(pid);
    if (!stat || !pids_.contains(stat->parent)) return;
  }
  const fs::path folder = proc_folder(pid);
  Member member{{pid}, SensorFile(folder / "stat"), SensorFile(folder / "io")};
  if (refresh(member) != MemberState::alive || member.stat.state == '?') return;
  if (needs_parent && !pids_.contains(member.stat.parent)) return;
  member.stat_file.release_if_scarce();
  member.io_file.release_if_scarce();
  members_.push_back(std::move(member));
  pids_.insert(pid);
}

std::vector<pid_t> ProcessTree::children(Member& member) {
  if (member.stat.threads != 1) return listed_children(member.pid);
  // Walking the folder of its threads costs several times as much as this one read.
  if (!member.children_file) {
    const fs::path folder = member.stat_file.path().parent_path();
    member.children_file.emplace(folder / "task" / folder.filename() / "children");
    member.children_file->release_if_scarce();
  }
  return parse_children(member.children_file->whole(buffer_).value_or(""));
}

void ProcessTree::find_new_members(pid_t newest_pid) {
  if (lists_children_) {
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile
    for (std::size_t i = 0; i < members_.size(); ++i) {
      for (const pid_t child : children(members_[i])) admit(child);
    }
    return;
  }
  for (const pid_t pid : new_processes_.list(newest_pid)) admit(pid);
}

bool ProcessTree::refresh_members() {
  bool all_alive = true;
  std::vector<pid_t> helpers;
  for (Member& member : members_) {
    MemberState state = refresh(member);
    // A helper takes its name only after the fork, so it may have been admitted.
    if (std::ranges::count(helpers, member.stat.parent) > 0) state = MemberState::helper;
    if (state == MemberState::helper) helpers.push_back(member.pid);
    if (state == MemberState::gone && counts(member)) note_ending(member);
    if (state == MemberState::helper || state == MemberState::gone) pids_.erase(member.pid);
    all_alive = all_alive && state == MemberState::alive;
  }
  if (all_alive) return true;
  std::erase_if(members_, [&](const Member& member) { return !pids_.contains(member.pid); });
  lost_member_ = true;
  return false;
}

void ProcessTree::note_ending(const Member& member) {
  const ProcessStat& last = member.counted;
  const std::int64_t ticks = last.own_ticks + last.reaped_ticks;
  ended_.ticks += ticks;
  ended_.faults += last.own_faults + last.reaped_faults;
  const double age =
      in_ticks(accounted_at_.time_since_epoch()) - static_cast<double>(member.stat.start_ticks);
  // One that was too young to have a tick is taken to have been busy.
  ended_.busy_cpus += static_cast<double>(ticks + 1) / (std::max(age, 0.0) + 1);
  ended_.parents.push_back(member.stat.parent);
}

void ProcessTree::refresh_and_account() {
  // A member that is reaped in mid-pass is in nobody's figures, so the pass is made again.
  for (int pass = 0; pass < 8; ++pass) {
    if (refresh_members()) {
      account();
      return;
    }
  }
}

void ProcessTree::account() {
  std::int64_t reaped_ticks = 0;
  std::int64_t reaped_faults = 0;
  ProcessIo io;
  for (Member& member : members_) {
    const ProcessStat before = std::exchange(member.counted, member.stat);
    reaped_ticks += member.stat.reaped_ticks - before.reaped_ticks;
    reaped_faults += member.stat.reaped_faults - before.reaped_faults;
    io.read_bytes += member.io.read_bytes;
    io.written_bytes += member.io.written_bytes;
    if (!counts(member)) continue;
    usage_.cpu_ticks += std::max<std::int64_t>(member.stat.own_ticks - before.own_ticks, 0);
    ignores_sigchld_ |= member.stat.ignores_sigchld;
  }
  // What was seen of a process stays counted, even if no member has been handed its totals.
  usage_.cpu_ticks += std::max<std::int64_t>(reaped_ticks - ended_.ticks, 0);
  usage_.read_bytes += std::max<std::int64_t>(io.read_bytes - io_sum_.read_bytes, 0);
  usage_.written_bytes += std::max<std::int64_t>(io.written_bytes - io_sum_.written_bytes, 0);
  io_sum_ = io;

  const Instant now = BootClock::now();
  const double interval = in_ticks(now - std::exchange(accounted_at_, now));
  // A dropped child shows only once it has been both seen and missed, which takes two intervals.
  if (!has_tried_clocks_) late_ticks_ = interval + (ignores_sigchld_ ? 0 : interval_ticks_);
  interval_ticks_ = interval;
  // Every process has page faults, however short its life, so these tell whether it was reaped.
  if (reaped_faults < ended_.faults) {
    if (!clocks_) usage_.unseen_ticks += ended_.busy_cpus * interval;
    has_dropped_child_ |=
        std::ranges::any_of(ended_.parents, [&](pid_t parent) { return contains(parent); });
  }
  ended_ = {};
}

void ProcessTree::start_clocks() {
  has_tried_clocks_ = true;
  // The first event on a node takes some 20 ms to open. That wait comes before the threads are
  // listed, because a child that is forked before its parent has a clock inherits none.
  if (const Descriptor first = open_task_clock(0)) {
    find_new_members(0);
    refresh_and_account();
    std::vector<pid_t> threads;
    for (const Member& member : members_) {
      if (counts(member)) std::ranges::copy(threads_of(member.pid), std::back_inserter(threads));
    }
    clocks_ = open_task_clocks(threads);
  }
  ticks_before_clocks_ = usage_.cpu_ticks;
}

}  // namespace jobwatt::measure
