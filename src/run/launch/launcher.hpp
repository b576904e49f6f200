#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/environment.hpp"
#include "run/launch/scheduler.hpp"

namespace jobwatt::run {

/// This process as one rank of a parallel launch.
struct Launch {
  std::string launcher;
  int rank = 0;
  std::optional<int> local_rank;
  std::optional<int> size;
  std::optional<int> local_size;
  std::optional<int> nodes;
  std::string node_list;
  /// The same for all ranks and for no other launch, and fit for a run id. Empty if unknown.
  std::string id;
  /// Without an id, the launcher's process that started this node's ranks.
  pid_t local_parent = 0;
  /// A rank that fails will be started again, as part of the same launch.
  bool will_restart = false;

  /// A launcher that does not tell the size is taken to have started several.
  bool is_parallel() const { return size != 1; }
};

/// Nothing if no known launcher started this process.
std::optional<Launch> detect_launch(const Environment& environment, const SchedulerJob& job);

/// Only the rank, from no more than the variables that libjobwatt passes on.
std::optional<int> rank_in(const Environment& environment);

}  // namespace jobwatt::run
