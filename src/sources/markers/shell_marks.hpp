#pragma once

#include <memory>
#include <vector>

#include "channel/inbox.hpp"
#include "channel/mapping.hpp"
#include "channel/thread_writer.hpp"

namespace jobwatt {

/// Keeps the regions of "jobwatt mark", whose process is gone at once, as the library would. Each
/// shell counts as a thread, so those of a background job run beside the others.
class ShellMarks {
 public:
  /// Throws Error.
  explicit ShellMarks(channel::Ticks now_ns);
  ShellMarks(const ShellMarks&) = delete;
  ShellMarks& operator=(const ShellMarks&) = delete;
  ~ShellMarks();

  void apply(const channel::Message& message);
  const channel::Segment& segment() const { return *segment_; }

 private:
  struct Shell {
    pid_t pid;
    channel::ThreadWriter* writer;
  };

  channel::ThreadWriter* writer_of(pid_t shell);
  channel::ThreadWriter* writer_to_end(std::uint32_t region, pid_t shell);

  channel::MappedSegment segment_;
  std::unique_ptr<channel::Names> names_ = std::make_unique<channel::Names>();
  std::vector<Shell> shells_;
  channel::Ticks latest_ns_;
};

}  // namespace jobwatt
