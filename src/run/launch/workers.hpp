#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "measure/sampler/sampler_link.hpp"

namespace jobwatt::run {

/// Makes each worker of a wrapped torchrun a rank, although no wrapper is around it.
class Workers {
 public:
  static bool are_started_by(const std::vector<std::string>& command);

  Workers(measure::SamplerLink& link, recording::Execution agent)
      : link_(link), agent_(std::move(agent)) {}

  /// Looks among the children of torchrun for workers that have come or gone.
  void update(pid_t torchrun);
  /// If torchrun succeeded, so did its last workers.
  void finish(const recording::ExecutionEnd& ending);

 private:
  struct EndedWorker {
    measure::ExecutionHandle round;
    Instant time;
  };

  measure::SamplerLink& link_;
  recording::Execution agent_;
  std::map<pid_t, measure::ExecutionHandle> running_;
  /// By rank. Whether one failed is known only from what follows.
  std::map<int, EndedWorker> ended_;
};

}  // namespace jobwatt::run
