#include "compat/parsec/live_recording.hpp"

#include "analysis/completeness.hpp"

namespace jobwatt::compat::peek {

bool LiveRecording::advance() {
  if (closed_) return false;
  tail_.advance();
  if (is_being_written()) return true;
  tail_.advance();  // what it wrote just before it ended
  return false;
}

bool LiveRecording::is_being_written() const {
  const analysis::RecordingFile file = analysis::RecordingFile::at(tail_.path());
  // A sampler makes its file before it has anything to write.
  if (header.version.empty()) return std::chrono::system_clock::now() - file.changed < 3s;
  return analysis::state_of({file, {.header = header, .closed = closed_}}) ==
         analysis::State::running;
}

void LiveRecording::describe(const recording::Description& description) {
  if (description.header) header = *description.header;
  for (const auto& [id, each] : description.series) series[each.name()] = each.unit;
}

void LiveRecording::note(const recording::Event& event) {
  if (const auto* execution = std::get_if<recording::Execution>(&event))
    executions[execution->key] = *execution;
  closed_ |= std::holds_alternative<recording::Closed>(event);
}

void LiveRecording::take_marks(const recording::Marks& marks) {
  for (const recording::MarkTick& tick : marks.ticks) {
    for (const recording::ProcessMarks& news : tick.processes) {
      ProcessCounts& counts = processes[{marks.source, news.process}];
      counts.process = marks.processes.at(news.process);
      for (const recording::CounterValue& value : news.counters) {
        const recording::CounterName& counter = marks.counters.at(value.counter);
        counter_types.try_emplace(counter.name, counter.type);
        counts.counters[{value.thread, counter.name}] = value;
      }
      for (const recording::PathUse& use : news.uses) {
        RegionUse& region = counts.regions[marks.paths.at(use.path).region];
        region.calls += use.calls;
        region.own += use.own;
      }
    }
  }
}

}  // namespace jobwatt::compat::peek
