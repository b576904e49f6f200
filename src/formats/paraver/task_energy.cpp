#include "formats/paraver/task_energy.hpp"

#include <algorithm>
#include <array>

#include "analysis/node_analysis.hpp"
#include "analysis/summary_cache.hpp"

namespace jobwatt::formats::paraver {
namespace {

/// Passes a recording on, and adds a tick of tasks from each reading of its main meter to the next.
class WithTasks : public recording::RecordSink {
 public:
  WithTasks(const analysis::NodeSummary& summary, analysis::Spans spans, TaskTicks ticks)
      : summary_(summary), spans_(std::move(spans)), ticks_(std::move(ticks)) {
    // A trace does not say which task used which GPU, so all of them share all.
    process_.gpus.emplace();
    for (const analysis::DeviceSummary& device : summary.devices) {
      if (device.claimed) process_.gpus->push_back(device.device.name);
    }
  }

  void describe(const recording::Description& description) override {
    analysis_.describe(description);
    for (const auto& [id, series] : description.series) {
      if (!paces_ticks(series) || (pace_ && series.period >= period_)) continue;
      pace_ = id;
      period_ = series.period;
    }
  }
  void note(const recording::Event& event) override { analysis_.note(event); }
  void take(std::span<const recording::Block> blocks) override {
    analysis_.take(blocks);
    Instant frame_end{};
    for (const recording::Block& block : blocks) {
      frame_end = std::max(frame_end, block.times.back());
      if (pace_ && std::ranges::count(block.series, *pace_) > 0) tick_at(block.times);
    }
    // Should that meter fall silent, the others' readings must not be forgotten before their ticks.
    tick_at(std::array{frame_end - std::max<Nanos>(3s, 3 * period_)});
  }

  analysis::MarkSummary finish() && {
    tick_at(std::array{Instant::max()});
    return std::move(analysis_).finish().other_dimensions[analysis::Dimension::task];
  }

 private:
  bool paces_ticks(const recording::Series& series) const {
    if (!summary_.energy.measured) {
      return series.device == recording::device_name::host &&
             series.quantity == recording::quantity::cpu_time;
    }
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
  recording::MarkedProcess process_;
  analysis::NodeAnalysis analysis_;
  std::optional<recording::SeriesId> pace_;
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
    WithTasks analysis(summary, without(summary.measured, taken), TaskTicks(edges, trace, label));
    read_recording(path, analysis, length);
    tasks.add_elsewhere(std::move(analysis).finish());
    taken.insert(taken.end(), summary.measured.begin(), summary.measured.end());
    taken = unite(std::move(taken));
  }
  return tasks;
}

}  // namespace jobwatt::formats::paraver
