#include "formats/paraver/trace_scan.hpp"

#include <cstring>
#include <limits>

#include <fmt/format.h>

#include "base/text.hpp"

namespace jobwatt::formats::paraver {
namespace {

/// Extrae's "RAW clock() value from system", in nanoseconds.
constexpr std::uint32_t raw_clock_type = 40000050;
/// Beyond this a value is no clock's, and would overflow when a time is added.
constexpr std::int64_t max_clock = std::numeric_limits<std::int64_t>::max() / 2;

/// Finds the events of one type, without parsing the many lines that have none.
class EventFinder {
 public:
  explicit EventFinder(std::uint32_t type) : needle_(fmt::format(":{}:", type)) {}

  void for_each(const TraceLine& line, const TraceReader& reader, const auto& visit) {
    std::string_view rest = line.fields;
    if (!may_be_in(rest, reader)) return;
    while (!rest.empty()) {
      const bool wanted = rest.starts_with(needle_);
      take_field(rest);
      const std::string_view text = take_field(rest);
      if (!wanted) continue;
      const auto value = parse_integer(text);
      if (!value)
        reader.refuse(fmt::format(R"(the value "{}" is no whole number)", printable(text)));
      visit(*value);
    }
  }

 private:
  /// One search serves all the lines up to what it finds.
  bool may_be_in(std::string_view fields, const TraceReader& reader) {
    const std::uint64_t begin = reader.offset_of(fields);
    if (none_before_ < begin) {
      const std::string_view text = reader.text_from(fields);
      const auto* found = static_cast<const char*>(
          ::memmem(text.data(), text.size(), needle_.data(), needle_.size()));
      none_before_ = found ? begin + (found - text.data())
                           : begin + text.size() - std::min(text.size(), needle_.size());
    }
    return none_before_ < begin + fields.size();
  }

  static std::string_view take_field(std::string_view& rest) {
    if (rest.empty()) return {};
    const std::string_view field = rest.substr(1, rest.find(':', 1) - 1);
    rest.remove_prefix(field.size() + 1);
    return field;
  }

  std::string needle_;
  std::uint64_t none_before_ = 0;
};

}  // namespace

TraceScan scan_trace(TraceReader& reader, std::uint32_t task_type,
                     const std::vector<std::optional<std::size_t>>& groups, TaskLog& log) {
  const TraceLayout& layout = reader.layout();
  EventFinder tasks(task_type);
  EventFinder clocks(raw_clock_type);
  // Records that COMPSs merged in from Python imply a later origin, so a node's first one decides.
  std::vector<std::optional<std::pair<ThreadId, Nanos>>> clock_sources(layout.nodes.size());
  TraceScan scan;
  std::int64_t latest = std::numeric_limits<std::int64_t>::min();
  while (const TraceLine* line = reader.next()) {
    scan.sorted &= line->time >= latest;
    latest = std::max(latest, line->time);
    if (line->kind == TraceLine::Kind::communicator) ++scan.communicators;
    if (line->kind >= TraceLine::Kind::event) ++scan.records;
    const TraceLayout::Task* task =
        line->kind == TraceLine::Kind::event ? layout.find(line->thread.task) : nullptr;
    if (!task) continue;
    const std::size_t node = task->node - 1;
    const Nanos time = line->time * layout.unit;
    tasks.for_each(*line, reader, [&](std::int64_t value) {
      if (value != 0) ++scan.tasks;
      if (groups[node]) log.add(*groups[node], {time, value, line->thread});
    });
    const std::pair source(line->thread, time);
    if (clock_sources[node] && clock_sources[node] <= source) continue;
    clocks.for_each(*line, reader, [&](std::int64_t value) {
      if (value <= 0 || value > max_clock) return;
      clock_sources[node] = source;
      scan.clocks[node] = Nanos(value) - time;
    });
  }
  scan.length = std::max(layout.end, latest) * layout.unit;
  return scan;
}

}  // namespace jobwatt::formats::paraver
