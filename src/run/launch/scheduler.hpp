#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/environment.hpp"

namespace jobwatt::run {

struct JobComponent {
  std::string id;
  int nodes = 0;
};

/// The batch job that a process belongs to. All is empty outside one.
struct SchedulerJob {
  std::string scheduler;  ///< "slurm", "pbs" or "lsf".
  std::string cluster;
  std::string id;
  std::string array_task;
  int restart = 0;
  std::optional<int> nodes;
  std::string node_list;
  std::optional<int> cpus_here;
  std::optional<int> gpus_here;
  std::optional<std::int64_t> memory_bytes_here;
  /// The Slurm step that srun started; nothing in a batch script or an interactive shell.
  std::optional<int> step;
  std::string exported;  ///< What srun hands on to a step, if that is not the whole environment.
  /// Of a heterogeneous job, whose `id` is that of the first.
  std::vector<JobComponent> components;
  bool on_allocated_node = true;  ///< The shell of salloc may be on a login node.

  static SchedulerJob of(const Environment& environment);

  bool exists() const { return !id.empty(); }
  /// Differs between jobs and between the attempts of one: "slurm-lumi-4711-r1".
  std::string key() const;
};

}  // namespace jobwatt::run
