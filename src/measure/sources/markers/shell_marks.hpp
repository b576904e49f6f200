#pragma once

#include <memory>
#include <vector>

#include "markers/shm/listener.hpp"
#include "markers/shm/mapping.hpp"
#include "markers/shm/thread_writer.hpp"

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

  void apply(const channel::MarkerMessage& message);
  /// The run is over.
  void close_all(channel::Ticks now_ns);
  const channel::Segment& segment() const { return *segment_; }

 private:
  /// A pid and its namespace.
  using ShellId = std::pair<pid_t, std::uint64_t>;

  struct Shell {
    ShellId id;
    channel::ThreadWriter* writer;
  };

  channel::ThreadWriter* writer_of(ShellId shell);
  channel::ThreadWriter* writer_to_end(std::uint32_t region, ShellId shell);

  channel::MappedSegment segment_;
  std::unique_ptr<channel::NameTables> names_ = std::make_unique<channel::NameTables>();
  std::vector<Shell> shells_;
  channel::Ticks latest_ns_;
};

}  // namespace jobwatt
