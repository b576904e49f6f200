#include "formats/paraver/task_energy.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "analysis/node_analysis.hpp"
#include "analysis/spans.hpp"
#include "analysis/summary_cache.hpp"
#include "formats/paraver/labels.hpp"
#include "formats/paraver/task_log.hpp"
#include "recording/marks.hpp"

namespace jobwatt::formats::paraver {
namespace {

/// Turns a node's tasks into the marks that a sampler would have recorded of regions.
class TaskTicks {
 public:
  /// `trace` is when the trace lasted, on the node's clock.
  TaskTicks(TaskLog::Cursor edges, analysis::Span trace, const EventLabel& label)
      : edges_(std::move(edges)), trace_(trace), label_(label) {}

  /// Adds a tick of process 0, unless no task ran in it. Spans come in order.
  void add_tick(analysis::Span span, recording::Marks& marks) {
    run_until(span.begin);
    take(span.begin, nullptr);
    run_until(span.end);
    recording::ProcessMarks process_marks = take(span.end, &marks);
    if (!process_marks.uses.empty())
      marks.ticks.push_back({span.begin, span.end, {std::move(process_marks)}});
  }

 private:
  /// The time that some threads have spent, since it was last taken.
  struct TaskTime {
    std::int64_t running = 0;
    std::uint64_t calls = 0;
    Nanos time{};
    Instant since;

    void advance_to(Instant now) { time += running * (now - std::exchange(since, now)); }
  };

  void run_until(Instant end) {
    for (const TaskEdge* edge = edges_.peek(); edge != nullptr && trace_.begin + edge->time < end;
         edges_.pop(), edge = edges_.peek()) {
      const Instant now = trace_.begin + edge->time;
      change(std::exchange(types_[edge->thread], edge->type), -1, now);
      change(edge->type, 1, now);
    }
    if (end <= trace_.end) return;
    for (const auto& [thread, type] : std::exchange(types_, {})) change(type, -1, trace_.end);
  }

  void change(std::int64_t type, int threads, Instant now) {
    if (type == 0) return;
    TaskTime& sums = by_type_[type];
    sums.advance_to(now);
    sums.running += threads;
    if (threads > 0) ++sums.calls;
    any_.advance_to(now);
    busy_threads_ += threads;
    any_.running = busy_threads_ > 0 ? 1 : 0;
  }

  /// What has happened since the last call.
  recording::ProcessMarks take(Instant now, recording::Marks* names) {
    any_.advance_to(now);
    // The time with any task running is known exactly, so there is no need for sampled moments.
    recording::ProcessMarks process_marks{.busiest = std::exchange(any_.time, {}),
                                          .unmarked_moments = ~std::uint64_t{0}};
    for (auto& [type, sums] : by_type_) {
      sums.advance_to(now);
      const recording::PathUse use{0, std::exchange(sums.calls, 0), std::exchange(sums.time, {})};
      if (!names) continue;
      if (paths_.size() >= recording::max_names_per_node && !paths_.contains(type)) {
        if (!std::exchange(is_past_limit_, true))
          names->problems.push_back(recording::too_many_names());
        continue;
      }
      const std::uint32_t path = paths_.try_emplace(type, paths_.size() + 1).first->second;
      process_marks.uses.emplace_back(use).path = path;
      if (names->paths.contains(path)) continue;
      const auto name = label_.values.find(type);
      names->paths[path].region =
          name == label_.values.end() ? fmt::format("{} {}", label_.name, type) : name->second;
    }
    std::erase_if(by_type_, [](const auto& entry) { return entry.second.running == 0; });
    return process_marks;
  }

  TaskLog::Cursor edges_;
  analysis::Span trace_;
  const EventLabel& label_;
  std::map<ThreadId, std::int64_t> types_;  ///< What each thread runs.
  std::map<std::int64_t, TaskTime> by_type_;
  std::int64_t busy_threads_ = 0;
  TaskTime any_;  ///< Runs while any thread does.
  std::map<std::int64_t, std::uint32_t> paths_;
  bool is_past_limit_ = false;
};

/// Passes a recording on, and adds a tick of tasks from each reading of its main meter to the next.
class TaskAnalysis : public recording::RecordSink {
 public:
  TaskAnalysis(const analysis::NodeSummary& summary, analysis::Spans spans, TaskTicks ticks,
               std::span<const analysis::AddedMeter> added)
      : summary_(summary),
        spans_(std::move(spans)),
        ticks_(std::move(ticks)),
        has_added_meters_(!added.empty()),
        analysis_({}, nullptr, added) {
    // A trace does not say which task used which GPU, so all of them share all.
    process_.gpus.emplace();
    for (const analysis::DeviceSummary& device : summary.devices) {
      if (device.claimed) process_.gpus->push_back(device.device.name);
    }
  }

  void describe(const recording::Description& description) override {
    analysis_.describe(description);
    for (const auto& [id, series] : description.series) {
      if (!can_time_ticks(series) || (tick_series_ && series.period >= period_)) continue;
      tick_series_ = id;
      period_ = series.period;
    }
  }
  void note(const recording::Event& event) override { analysis_.note(event); }
  void take(std::span<const recording::Block> blocks) override {
    analysis_.take(blocks);
    Instant frame_end{};
    for (const recording::Block& block : blocks) {
      frame_end = std::max(frame_end, block.times.back());
      if (tick_series_ && std::ranges::count(block.series, *tick_series_) > 0) tick_at(block.times);
    }
    // If that meter stops reporting, ticks must still come before analysis drops the other meters'
    // readings.
    tick_at(std::array{frame_end - std::max<Nanos>(3s, 3 * period_)});
  }

  analysis::MarkSummary finish() && {
    tick_at(std::array{Instant::max()});
    return std::move(analysis_).finish().other_dimensions[analysis::Dimension::task];
  }

 private:
  bool can_time_ticks(const recording::Series& series) const {
    // An added meter's readings are not in the recording, so they cannot time the ticks.
    if (series.device == recording::device_name::host &&
        series.quantity == recording::quantity::cpu_time)
      return !summary_.energy.measured || has_added_meters_;
    if (!summary_.energy.measured) return false;
    return (series.quantity == recording::quantity::energy ||
            series.quantity == recording::quantity::power) &&
           std::ranges::any_of(summary_.devices, [&](const analysis::DeviceSummary& each) {
             return each.counted && each.device.source == series.source &&
                    each.device.name == series.device;
           });
  }

  void tick_at(std::span<const Instant> times) {
    recording::Marks marks{.source = "trace", .processes = {{0, process_}}};
    for (const Instant time : times) {
      for (; span_ < spans_.size(); ++span_) {
        const analysis::Span tick{std::max(ticked_, spans_[span_].begin),
                                  std::min(time, spans_[span_].end)};
        if (tick.begin < tick.end) ticks_.add_tick(tick, marks);
        if (time < spans_[span_].end) break;
      }
      ticked_ = std::max(ticked_, time);
    }
    if (!marks.empty()) analysis_.take_marks(analysis::Dimension::task, marks);
  }

  const analysis::NodeSummary& summary_;
  analysis::Spans spans_;
  TaskTicks ticks_;
  bool has_added_meters_;
  recording::MarkedProcess process_;
  analysis::NodeAnalysis analysis_;
  std::optional<recording::SeriesId> tick_series_;
  Nanos period_{};
  std::size_t span_ = 0;
  Instant ticked_ = Instant::min();
};

}  // namespace

analysis::MarkSummary energy_of_tasks(const analysis::NodeSummary& node,
                                      const TaskLog::Cursor& edges, analysis::Span trace,
                                      const EventLabel& label) {
  analysis::MarkSummary tasks;
  analysis::Spans taken;  // where recordings overlap, the first has the tasks
  for (const std::string& path : node.recordings) {
    const std::uint64_t length = analysis::RecordingFile::at(path).length;
    const analysis::NodeSummary summary =
        node.recordings.size() == 1 ? node : analysis::analyse_recording(path, length);
    const analysis::AddedMeters added = analysis::added_meters_for(path, length);
    TaskAnalysis analysis(summary, without(summary.measured, taken), TaskTicks(edges, trace, label),
                          added.meters);
    read_recording(path, analysis, length);
    tasks.add_elsewhere(std::move(analysis).finish());
    taken.insert(taken.end(), summary.measured.begin(), summary.measured.end());
    taken = unite(std::move(taken));
  }
  return tasks;
}

}  // namespace jobwatt::formats::paraver
