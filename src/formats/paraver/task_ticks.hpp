#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "analysis/spans.hpp"
#include "formats/paraver/labels.hpp"
#include "formats/paraver/task_log.hpp"
#include "recording/marks.hpp"

namespace jobwatt::formats::paraver {

/// Tells what a node's tasks did, as a sampler would have told it of regions of the same names.
class TaskTicks {
 public:
  /// `trace` is when the trace lasted, on the node's clock.
  TaskTicks(TaskLog::Cursor edges, analysis::Span trace, const EventLabel& label)
      : edges_(std::move(edges)), trace_(trace), label_(label) {}

  /// Adds a tick of process 0, unless no task ran in it. Spans come in order.
  void add_tick(analysis::Span span, recording::Marks& marks);

 private:
  /// The time that some threads have spent, since it was last taken.
  struct SeriesSums {
    std::int64_t running = 0;
    std::uint64_t calls = 0;
    Nanos time{};
    Instant since;

    void settle(Instant now) { time += running * (now - std::exchange(since, now)); }
  };

  void run_until(Instant end);
  void change(std::int64_t type, int threads, Instant now);
  /// What has happened since the last call.
  recording::ProcessMarks take(Instant now, recording::Marks* names);

  TaskLog::Cursor edges_;
  analysis::Span trace_;
  const EventLabel& label_;
  std::map<ThreadId, std::int64_t> types_;  ///< What each thread runs.
  std::map<std::int64_t, SeriesSums> all_sums_;
  std::int64_t busy_threads_ = 0;
  SeriesSums any_;  ///< Runs while any thread does.
  std::map<std::int64_t, std::uint32_t> paths_;
  bool is_past_limit_ = false;
};

}  // namespace jobwatt::formats::paraver
