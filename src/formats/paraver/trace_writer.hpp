#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "formats/common/output_folder.hpp"
#include "formats/paraver/labels.hpp"
#include "formats/paraver/record_sorter.hpp"
#include "formats/paraver/trace_layout.hpp"

namespace jobwatt::formats::paraver {

/// EAR's and COMPSs's views divide every metric by this.
inline constexpr double ear_scale = 1e6;

/// The nearest integer that a trace can hold.
std::int64_t to_event_value(double value);

struct EventValue {
  std::uint32_t type = 0;
  std::int64_t value = 0;
};

/// Makes a Paraver trace, from records that come in any order and need not fit in memory. Times are
/// counted from the trace's start; one before it is taken as 0. Failures throw Error.
class TraceWriter {
 public:
  /// Takes a line of another trace, without its end, and the time at which it belongs. Returns the
  /// time up to which further lines may come in one piece.
  using LineSink = std::function<std::int64_t(std::int64_t time, std::string_view line)>;

  /// The trace that ours is added to. Its objects are in `layout` already.
  struct Original {
    std::string pcf;
    /// Gives its lines after the header, in order of time.
    std::function<void(const LineSink&)> copy_lines;
  };

  explicit TraceWriter(OutputFolder& out);

  TraceLayout layout;
  EventLabels labels;

  /// In the unit of `layout`.
  std::int64_t ticks(Nanos time) const;
  void add_running_state(ThreadId thread, Nanos begin, Nanos end);
  void add_events(ThreadId thread, Nanos time, std::span<const EventValue> events);

  /// Drafts NAME.prv, .pcf and .row.
  void write(const std::string& name, const Original& original = {});

 private:
  void start_line(int kind, ThreadId thread, std::int64_t time);

  OutputFolder& out_;
  RecordSorter records_;
  std::string line_;
};

}  // namespace jobwatt::formats::paraver
