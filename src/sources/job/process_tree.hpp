#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <unordered_set>
#include <vector>

#include "base/process.hpp"
#include "sources/common/sensor_file.hpp"

namespace jobwatt {

struct TreeUsage {
  std::int64_t cpu_ticks = 0;
  std::int64_t read_bytes = 0;
  std::int64_t written_bytes = 0;
  std::int64_t resident_pages = 0;  ///< Now; the others only grow.

  TreeUsage& operator+=(const TreeUsage& other);
};

/// The descendants of a child subreaper, without jobwatt's helpers.
///
/// A process that ends hands its totals to the ancestor that reaps it, so the sum over the living
/// covers processes that were never seen. Since orphans stay below the root, a member stays one
/// until it is reaped, and only newcomers need looking for.
class ProcessTree {
 public:
  /// `newest_pid` is the last id that the kernel gave out, or 0 if that is unknown.
  /// With `counts_root`, the root is itself part of the job.
  ProcessTree(pid_t root, pid_t newest_pid, bool counts_root = false);

  void update(pid_t newest_pid);

  /// Since the tree was made, and without the root's own CPU time and memory.
  const TreeUsage& usage() const { return usage_; }

 private:
  struct Member {
    pid_t pid;
    SensorFile stat_file;
    SensorFile io_file;
    ProcessStat stat;  ///< Without the name.
    ProcessIo io;
    std::optional<SensorFile> children_file;  ///< Of its first thread.
  };
  enum class Fate { alive, being_reaped, gone, helper };

  /// How far the kernel had got in giving out process ids.
  struct Mark {
    pid_t pid = 0;
    Instant time;
  };

  static Fate refresh(Member& member);
  /// Adds `pid` if its parent is a member, or if it is the root.
  bool admit(pid_t pid);
  std::vector<pid_t> children(Member& member);
  void find_newcomers(pid_t newest_pid);
  std::vector<pid_t> candidates(pid_t newest_pid) const;
  /// False if the members did not hold still for one pass.
  bool refresh_members();
  void account();

  pid_t root_;
  bool counts_root_;
  bool lists_children_;
  std::vector<Member> members_;  ///< Ancestors before their descendants.
  std::unordered_set<pid_t> pids_;
  /// Those of the last two updates. A fork takes its id before the child can be seen, so each id
  /// is looked for twice.
  Mark older_mark_;
  Mark newer_mark_;
  bool lost_member_ = false;
  std::string buffer_;

  /// Of the members at the last account.
  TreeUsage sums_;
  TreeUsage usage_;
};

}  // namespace jobwatt
