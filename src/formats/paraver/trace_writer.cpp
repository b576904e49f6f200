#include "formats/paraver/trace_writer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace jobwatt::formats::paraver {
namespace {

constexpr int state_record = 1;
constexpr int event_record = 2;
constexpr int running_state = 1;
constexpr std::int64_t end_of_time = std::numeric_limits<std::int64_t>::max();

/// What a .pcf of our own starts with.
constexpr const char* standard_sections =
    "DEFAULT_OPTIONS\n\nLEVEL    TASK\nUNITS    SEC\n\nSTATES\n0    Idle\n1    Running\n";

void append_field(std::string& line, std::int64_t number) {
  std::array<char, 24> field{':'};
  line.append(field.data(), std::to_chars(&field[1], field.data() + field.size(), number).ptr);
}

}  // namespace

std::int64_t to_event_value(double value) {
  return std::isnan(value) ? 0 : std::llround(std::clamp(value, -9.2e18, 9.2e18));
}

TraceWriter::TraceWriter(OutputFolder& out) : out_(out), records_(out.scratch(), 32U << 20) {}

std::int64_t TraceWriter::ticks(Nanos time) const {
  return (std::max<Nanos>(time, 0s) + layout.unit / 2) / layout.unit;
}

void TraceWriter::start_line(int kind, ThreadId thread, std::int64_t time) {
  line_.assign(kind == state_record ? "1:0" : "2:0");  // CPU 0 is none in particular
  for (const std::uint32_t object : {thread.task.application, thread.task.task, thread.thread}) {
    append_field(line_, object);
  }
  append_field(line_, time);
  layout.end = std::max(layout.end, time);
}

void TraceWriter::add_running_state(ThreadId thread, Nanos begin, Nanos end) {
  start_line(state_record, thread, ticks(begin));
  append_field(line_, ticks(end));
  append_field(line_, running_state);
  layout.end = std::max(layout.end, ticks(end));
  records_.add({ticks(begin), -state_record}, line_);
}

void TraceWriter::add_events(ThreadId thread, Nanos time, std::span<const EventValue> events) {
  if (events.empty()) return;
  start_line(event_record, thread, ticks(time));
  for (const EventValue& event : events) {
    append_field(line_, event.type);
    append_field(line_, event.value);
  }
  records_.add({ticks(time), -event_record}, line_);
}

void TraceWriter::write(const std::string& name, const Original& original) {
  OutputFile file = out_.open(name + ".prv");
  file.write(layout.header());
  const RecordSorter::Record* ours = records_.next();
  const auto write_ours_before = [&](std::int64_t time) {
    for (; ours && ours->key.first < time; ours = records_.next()) {
      file.write(ours->bytes);
      file.write("\n");
    }
  };
  if (original.copy_lines) {
    original.copy_lines([&](std::int64_t time, std::string_view line) {
      write_ours_before(time);
      file.write(line);
      file.write("\n");
      return ours ? ours->key.first : end_of_time;
    });
  }
  write_ours_before(end_of_time);
  file.close();

  const std::string opening = original.pcf.empty() ? standard_sections : original.pcf + '\n';
  out_.write(name + ".pcf", opening + format_labels(labels));
  out_.write(name + ".row", layout.rows());
}

}  // namespace jobwatt::formats::paraver
