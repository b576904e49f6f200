#pragma once

#include <sys/types.h>

#include <string>

#include "base/descriptor.hpp"

namespace jobwatt {

/// A shell command that cannot outlive this object or this process, however either ends.
///
/// A keeper process stands between us and the shell. When the shell exits, or our end of a socket
/// closes, it kills all that the command started, whatever session that has moved to.
class KeptCommand {
 public:
  /// Throws Error.
  explicit KeptCommand(const std::string& command);
  KeptCommand(const KeptCommand&) = delete;
  KeptCommand& operator=(const KeptCommand&) = delete;
  ~KeptCommand();

  /// Appends what the command has printed, waiting for it until `deadline`. False if there was
  /// nothing: the time is up, or the command has ended.
  bool read_some(std::string& output, Deadline deadline);

  /// It has exited and all of its output was read.
  bool ended() const { return !output_ && !lifeline_; }
  /// Once ended: empty after success, or else such as "exited with status 1: no route to host".
  std::string failure() const;

 private:
  void take_errors();
  void take_status();

  pid_t keeper_ = 0;
  Descriptor output_;
  Descriptor errors_;
  Descriptor lifeline_;
  std::string last_errors_;
  bool has_syntax_error_ = false;
  int status_ = 0;
};

}  // namespace jobwatt
