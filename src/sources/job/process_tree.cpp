#include "sources/job/process_tree.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "sources/common/describe.hpp"
#include "sources/job/kinship.hpp"

namespace jobwatt {

TreeUsage& TreeUsage::operator+=(const TreeUsage& other) {
  cpu_ticks += other.cpu_ticks;
  read_bytes += other.read_bytes;
  written_bytes += other.written_bytes;
  resident_pages += other.resident_pages;
  return *this;
}

ProcessTree::ProcessTree(pid_t root, pid_t newest_pid, bool counts_root)
    : root_(root), counts_root_(counts_root), lists_children_(kernel_lists_children()) {
  if (!admit(root)) return;
  older_mark_ = newer_mark_ = {root, Instant(members_[0].stat.start_ticks * clock_tick())};
  update(newest_pid);
  usage_ = {.resident_pages = usage_.resident_pages};
}

[[gnu::hot]] void ProcessTree::update(pid_t newest_pid) {
  if (newest_pid == 0 || newest_pid != older_mark_.pid || lost_member_) find_newcomers(newest_pid);
  older_mark_ = std::exchange(newer_mark_, {newest_pid, BootClock::now()});
  lost_member_ = false;
  // A member that is reaped in mid-pass is in nobody's figures, so the pass is made again.
  for (int pass = 0; pass < 8; ++pass) {
    if (refresh_members()) {
      account();
      return;
    }
  }
}

[[gnu::hot]] ProcessTree::Fate ProcessTree::refresh(Member& member) {
  // I/O comes first: if the process is alive afterwards, its parent did not have it before.
  std::array<char, 1024> buffer;
  // A set-user-id program hides its I/O until it is reaped.
  if (const auto io = parse_process_io(member.io_file.head(buffer).value_or(""))) member.io = *io;
  const auto text = member.stat_file.head(buffer);
  if (!text && errno != ESRCH && errno != ENOENT) return Fate::alive;
  const auto stat = parse_process_stat(text.value_or(""));
  const bool is_first = member.stat.state == '?';
  if (!stat || (!is_first && stat->start_ticks != member.stat.start_ticks)) return Fate::gone;
  if (stat->state == 'X') return Fate::being_reaped;
  member.stat = *stat;
  member.stat.name = {};
  return stat->name.starts_with(helper_prefix) ? Fate::helper : Fate::alive;
}

bool ProcessTree::admit(pid_t pid) {
  if (pids_.contains(pid)) return false;
  if (pid != root_ && !lists_children_) {
    // Most candidates are strangers, which are not worth opening two files for.
    const auto stat = stat_process(pid);
    if (!stat || !pids_.contains(stat->parent)) return false;
  }
  Member member{pid, SensorFile(fmt::format("/proc/{}/stat", pid)),
                SensorFile(fmt::format("/proc/{}/io", pid))};
  if (refresh(member) != Fate::alive || member.stat.state == '?') return false;
  const bool is_root = pid == root_ && newer_mark_.pid == 0 && members_.empty();
  if (!is_root && !pids_.contains(member.stat.parent)) return false;
  member.stat_file.release_if_scarce();
  member.io_file.release_if_scarce();
  members_.push_back(std::move(member));
  pids_.insert(pid);
  return true;
}

std::vector<pid_t> ProcessTree::children(Member& member) {
  if (member.stat.threads != 1) return listed_children(member.pid);
  // Walking the folder of its threads costs several times as much as this one read.
  if (!member.children_file) {
    member.children_file.emplace(fmt::format("/proc/{0}/task/{0}/children", member.pid));
    member.children_file->release_if_scarce();
  }
  return parse_children(member.children_file->whole(buffer_).value_or(""));
}

void ProcessTree::find_newcomers(pid_t newest_pid) {
  if (lists_children_) {
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile
    for (std::size_t i = 0; i < members_.size(); ++i) {
      for (const pid_t child : children(members_[i])) admit(child);
    }
    return;
  }
  for (const pid_t pid : candidates(newest_pid)) admit(pid);
}

/// Oldest first, so that a parent is a member by the time that its child is looked at.
std::vector<pid_t> ProcessTree::candidates(pid_t newest_pid) const {
  // In a longer time the ids may have gone all the way round.
  const bool is_recent = BootClock::now() - older_mark_.time < 10s;
  const pid_t fresh_ids = newest_pid - older_mark_.pid;
  if (older_mark_.pid > 0 && is_recent && fresh_ids >= 0 && fresh_ids < 4096) {
    return processes_between(older_mark_.pid, newest_pid);
  }
  std::vector<std::pair<std::int64_t, pid_t>> by_age;
  for (const pid_t pid : all_processes()) {
    if (pids_.contains(pid)) continue;
    if (const auto stat = stat_process(pid)) by_age.emplace_back(stat->start_ticks, pid);
  }
  std::ranges::sort(by_age);
  std::vector<pid_t> pids(by_age.size());
  std::ranges::transform(by_age, pids.begin(), [](const auto& entry) { return entry.second; });
  return pids;
}

[[gnu::hot]] bool ProcessTree::refresh_members() {
  bool still = true;
  std::vector<pid_t> helpers;
  for (Member& member : members_) {
    Fate fate = refresh(member);
    // A helper takes its name only after the fork, so it may have been admitted.
    if (std::ranges::count(helpers, member.stat.parent) > 0) fate = Fate::helper;
    if (fate == Fate::helper) helpers.push_back(member.pid);
    if (fate == Fate::helper || fate == Fate::gone) pids_.erase(member.pid);
    still = still && fate == Fate::alive;
  }
  if (still) return true;
  std::erase_if(members_, [&](const Member& member) { return !pids_.contains(member.pid); });
  lost_member_ = true;
  return false;
}

[[gnu::hot]] void ProcessTree::account() {
  TreeUsage sums;
  for (const Member& member : members_) {
    const bool is_root = member.pid == root_ && !counts_root_;
    sums += {.cpu_ticks = member.stat.reaped_ticks + (is_root ? 0 : member.stat.own_ticks),
             .read_bytes = member.io.read_bytes,
             .written_bytes = member.io.written_bytes,
             .resident_pages = is_root ? 0 : member.stat.resident_pages};
  }
  // A sum falls when a child's parent ignores SIGCHLD, and the kernel drops the child's totals.
  // What was seen of them stays counted.
  for (const auto total :
       {&TreeUsage::cpu_ticks, &TreeUsage::read_bytes, &TreeUsage::written_bytes}) {
    usage_.*total += std::max<std::int64_t>(sums.*total - sums_.*total, 0);
  }
  usage_.resident_pages = sums.resident_pages;
  sums_ = sums;
}

}  // namespace jobwatt
