#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "base/process.hpp"
#include "recording/events.hpp"
#include "run/launch/group_signal_detector.hpp"

namespace jobwatt::run {

/// What the wrapper was started with, which the job must be started with too. Make it before
/// anything opens a descriptor or forks.
class InheritedProcessState {
 public:
  InheritedProcessState();

  /// In the forked job, before exec.
  void restore() const;
  /// Once the last job is forked: a reader of its pipes must see them close when the job closes
  /// them. Standard error stays, for our messages.
  void let_go();

 private:
  sigset_t blocked_{};
  bool ignored_children_ = false;
  std::vector<int> descriptors_;
};

/// Stands between the job and its caller so that neither can tell: it passes signals down, and
/// stops and exit statuses up. From its construction on, all signals are blocked.
class Supervisor {
 public:
  explicit Supervisor(const InheritedProcessState& inherited_state);

  /// Forks the job, with `variables` added to its environment. Throws Error.
  void start(const std::vector<std::string>& command, const Environment& variables);
  /// Takes over a child that was forked before this program was executed.
  void adopt(pid_t job);

  /// When this is readable, call `handle_events`.
  int fd() const { return signals_.get(); }
  /// Returns the job's ending once it has one.
  std::optional<recording::ExecutionEnd> handle_events();

  pid_t job() const { return job_; }
  /// The last signal that asked the job to end, even if it came when there was no job.
  std::optional<int> termination();

 private:
  void forward(int signal);
  void stop_as(int signal);
  std::optional<recording::ExecutionEnd> reap();

  const InheritedProcessState& inherited_state_;
  Descriptor signals_;
  std::optional<GroupSignalDetector> detector_;
  pid_t job_ = 0;
  recording::TaskTotals usage_;
  ProcessIo io_before_;
  bool stopped_job_ = false;
  std::optional<int> termination_;
};

/// The signals that ask this process to end, without those that it was started to ignore.
sigset_t termination_signals();

/// A blocked signal that asks this process to end, if one is waiting.
std::optional<int> pending_termination();

/// From the status that wait() gave just now.
recording::ExecutionEnd ending_of(int status);

/// Ends this process in the same way: with the same status, or by the same signal.
[[noreturn]] void exit_like(const recording::ExecutionEnd& ending);

}  // namespace jobwatt::run
