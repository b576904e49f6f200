#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <unordered_set>
#include <vector>

#include "base/child_processes.hpp"
#include "base/process.hpp"
#include "measure/sources/common/sensor_file.hpp"

namespace jobwatt::measure {

struct TreeUsage {
  std::int64_t cpu_ticks = 0;
  std::int64_t read_bytes = 0;
  std::int64_t written_bytes = 0;
  /// About how much more CPU time may have gone with processes that ended between two updates.
  double unseen_ticks = 0;

  TreeUsage& operator+=(const TreeUsage& other);
};

/// The last id that the kernel gave out, or 0 if that is unknown.
class NewestPid {
 public:
  pid_t read() const;

 private:
  SensorFile load_{"/proc/loadavg"};
};

/// A process as it was at the last update.
struct LiveProcess {
  pid_t pid = 0;
  ProcessStat stat;  ///< Without the name.
  std::string comm;
  bool is_launcher = false;  ///< It is srun or jobwatt, which only wait for the job's work.
};

/// The descendants of a process, without jobwatt's helpers.
///
/// A process that ends hands its totals to the ancestor that reaps it, so the sum over the living
/// covers processes that were never seen. A member stays one until it is reaped, so only new
/// processes have to be searched for. The kernel drops the totals of a child whose parent ignores
/// SIGCHLD, and from the first sign of that the tree's CPU time is also taken from task clocks.
class ProcessTree {
 public:
  /// `newest_pid` is the last id that the kernel gave out, or 0 if that is unknown.
  /// With `counts_root`, the root is itself part of the job.
  ProcessTree(pid_t root, pid_t newest_pid, bool counts_root);

  /// Adds a descendant that lost its parent before it was seen, where the root is no subreaper.
  void adopt(pid_t orphan);
  void update(pid_t newest_pid);
  /// Leaves out what has been used so far.
  void count_from_now();
  /// For a root that no wrapper reaps, whose totals leave /proc the moment that it ends.
  void count_past_exits();

  TreeUsage usage() const;
  bool contains(pid_t pid) const { return pids_.contains(pid); }
  bool is_empty() const { return members_.empty(); }
  /// Appends the processes that count, ancestors first. The pointers last until the next update.
  void list(std::vector<const LiveProcess*>& processes) const;
  /// Whether the kernel has dropped a child's totals, and no task clock could be had.
  bool loses_children() const { return has_dropped_child_ && !clocks_; }

 private:
  struct Member : LiveProcess {
    SensorFile stat_file;
    SensorFile io_file;
    ProcessIo io;
    ProcessStat counted;                      ///< Its `stat` at the last account.
    std::optional<SensorFile> children_file;  ///< Of its first thread.
  };
  enum class MemberState { alive, being_reaped, gone, helper };

  /// The members that have ended since the last account, with all that they had reaped.
  struct EndedUsage {
    std::int64_t ticks = 0;
    std::int64_t faults = 0;
    double busy_cpus = 0;
    std::vector<pid_t> parents;
  };

  static MemberState refresh(Member& member);
  /// Adds `pid` if its parent is a member, or if it needs none.
  void admit(pid_t pid, bool needs_parent = true);
  std::vector<pid_t> children(Member& member);
  void find_new_members(pid_t newest_pid);
  /// False if a member ended, or turned out to be a helper, during the pass.
  bool refresh_members();
  void note_ending(const Member& member);
  void refresh_and_account();
  void account();
  void start_clocks();
  bool counts(const Member& member) const { return counts_root_ || member.pid != root_; }

  pid_t root_;
  bool counts_root_;
  bool lists_children_;
  std::vector<Member> members_;  ///< Ancestors before their descendants.
  std::unordered_set<pid_t> pids_;
  NewProcesses new_processes_;
  bool lost_member_ = false;
  std::string buffer_;

  EndedUsage ended_;
  ProcessIo io_sum_;  ///< Of the members at the last account.
  Instant accounted_at_ = BootClock::now();
  TreeUsage usage_;  ///< As /proc shows it.

  bool ignores_sigchld_ = false;
  bool has_dropped_child_ = false;
  bool has_tried_clocks_ = false;
  std::optional<std::vector<Descriptor>> clocks_;
  std::int64_t ticks_before_clocks_ = 0;
  std::int64_t ticks_by_clocks_ = 0;
  double interval_ticks_ = 0;  ///< The time between the last two accounts.
  double late_ticks_ = 0;      ///< How long children may have been dropped before the clocks ran.
};

}  // namespace jobwatt::measure
