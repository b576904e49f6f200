#pragma once

#include <map>
#include <string>
#include <vector>

#include "measure/sampler/connection.hpp"
#include "measure/sampler/source_threads.hpp"

namespace jobwatt::measure {

/// The executions that a sampler is measuring. It records them, and has the source threads follow
/// them.
class ExecutionTable {
 public:
  /// Tells wrappers apart.
  enum class Owner : std::uint64_t {};

  ExecutionTable(SourceThreads& source_threads, Recorder& recorder)
      : source_threads_(source_threads), recorder_(recorder) {}

  /// `pid` is the wrapper's, as the sampler numbers it.
  SourceThreads::PendingRead prepare(const message::Prepare& request, Owner owner, pid_t pid);
  SourceThreads::PendingRead read_now();
  void begin(const recording::Execution& execution);
  SourceThreads::PendingRead end(const recording::Execution& execution);
  /// Ends every execution of a wrapper that has vanished.
  SourceThreads::PendingRead lose(Owner owner);

  /// Records which GPUs each execution may use, as far as they have been found.
  void assign_gpus();

 private:
  struct Member {
    message::Prepare request;
    Owner owner;
    bool followed = false;
    bool begun = false;
    recording::GpuUse gpus;
  };

  bool is_idle() const;
  bool is_enclosed(pid_t pid) const;
  void assign_gpus(Member& member);
  /// The wrapper's copy, with what only the sampler knows.
  static recording::Execution completed(const Member& member, recording::Execution execution);

  SourceThreads& source_threads_;
  Recorder& recorder_;
  std::map<std::string, Member> members_;
};

}  // namespace jobwatt::measure
