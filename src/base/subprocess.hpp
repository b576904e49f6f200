#pragma once

#include <sys/types.h>

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"

namespace jobwatt {

/// A process that cannot outlive this object or this process, however either ends.
///
/// A reaper process stands between the two. When the subprocess ends, its time is up, or our end of
/// a socket closes, the reaper kills every descendant, whatever session that has moved to.
class Subprocess {
 public:
  struct Options {
    std::string_view role;      ///< The reaper is "jw-ROLE" in ps.
    Nanos timeout{};            ///< 0 for no limit.
    Nanos wait_for_children{};  ///< How long they may go on after the subprocess has exited.
  };
  struct Ending {
    std::optional<int> status;  ///< As wait() gives it; nothing if it had to be killed.
    bool left_children = false;
  };

  /// `body` runs in the new process, with no descriptor but its standard output and error. It may
  /// exec, or throw an error that `errors` then holds. Throws Error.
  Subprocess(const std::function<void()>& body, const Options& options);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  /// Appends some of its standard output, waiting for that until `deadline`. False if there was
  /// none: the time is up, or it has ended.
  bool read_some(std::string& output, Deadline deadline);
  /// For poll(); call `read_some` when one is ready. Those that are closed are -1.
  std::array<int, 3> descriptors() const {
    return {output_.get(), errors_.get(), reaper_socket_.get()};
  }
  /// Tells the reaper to kill it, and does not wait.
  void stop();

  /// It and its descendants are gone. Output may be left to read.
  bool has_ended() const { return !reaper_socket_; }
  /// Nothing before the end, or if the reaper was killed.
  const std::optional<Ending>& ending() const { return ending_; }
  /// The end of its standard error.
  const std::string& errors() const { return error_text_; }

 private:
  pid_t reaper_ = 0;
  Descriptor output_;
  Descriptor errors_;
  Descriptor reaper_socket_;
  std::string error_text_;
  std::optional<Ending> ending_;
};

}  // namespace jobwatt
