#pragma once

#include <csignal>
#include <vector>

namespace jobwatt::run {

/// What the wrapper was started with, which the job must be started with too. Make it before
/// anything opens a descriptor or forks.
class InheritedProcessState {
 public:
  InheritedProcessState();

  /// In the forked job, before exec.
  void pass_on() const;
  /// Once the last job is forked: a reader of its pipes must see them close when the job closes
  /// them. Standard error stays, for our messages.
  void let_go();

 private:
  sigset_t blocked_{};
  bool ignored_children_ = false;
  std::vector<int> descriptors_;
};

}  // namespace jobwatt::run
