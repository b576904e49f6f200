#pragma once

#include <memory>
#include <vector>

#include "markers/shm/listener.hpp"
#include "markers/shm/mapping.hpp"
#include "markers/shm/thread_writer.hpp"

namespace jobwatt::measure {

/// Keeps the regions of "jobwatt mark", whose process is gone at once, as the library would. Each
/// shell counts as a thread, so those of a background job run beside the others.
class ShellMarks {
 public:
  /// Throws Error.
  explicit ShellMarks(markers::Ticks now_ns);
  ShellMarks(const ShellMarks&) = delete;
  ShellMarks& operator=(const ShellMarks&) = delete;
  ~ShellMarks();

  void apply(const markers::MarkerMessage& message);
  /// The run is over.
  void close_all(markers::Ticks now_ns);
  const markers::Segment& segment() const { return *segment_; }

 private:
  /// A pid and its namespace.
  using ShellId = std::pair<pid_t, std::uint64_t>;

  struct Shell {
    ShellId id;
    markers::ThreadWriter* writer;
  };

  markers::ThreadWriter* writer_of(ShellId shell);
  markers::ThreadWriter* writer_to_end(std::uint32_t region, ShellId shell);

  markers::MappedSegment segment_;
  std::unique_ptr<markers::NameTables> names_ = std::make_unique<markers::NameTables>();
  std::vector<Shell> shells_;
  markers::Ticks latest_ns_;
};

}  // namespace jobwatt::measure
