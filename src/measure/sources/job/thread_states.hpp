#pragma once

#include <cstdint>
#include <span>

#include "measure/sources/job/cpu_budget.hpp"
#include "measure/sources/job/process_tree.hpp"

namespace jobwatt::measure {

/// Counts the job's threads that wait for a CPU or for storage. Each thread costs a read of /proc,
/// so it looks at most once a second, and less often at a job with many.
class ThreadStates {
 public:
  struct Counts {
    std::int64_t queued = 0;
    std::int64_t blocked = 0;
  };

  /// As they were when it last looked.
  Counts count(std::span<const LiveProcess* const> processes);

 private:
  Counts counts_;
  Deadline next_look_ = after(900ms);
  CpuBudget budget_{100ms, 0.0001};
};

}  // namespace jobwatt::measure
