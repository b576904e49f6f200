#include "formats/paraver/run_records.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <queue>
#include <set>

#include <fmt/format.h>

#include "base/progress.hpp"
#include "formats/common/export_request.hpp"
#include "formats/common/region_changes.hpp"
#include "formats/paraver/node_rows.hpp"

namespace jobwatt::formats::paraver {
namespace {

/// A value is stamped at the end of the time that it describes, and a 0 marks where that begins.
/// One that the next interval repeats is left out.
void write_row(TraceWriter& trace, ThreadId thread, const NodeRow& row,
               const std::vector<analysis::Interval>& intervals, Nanos trace_start) {
  std::vector<EventValue> held;
  std::vector<EventValue> due;
  Nanos held_until = Nanos::min();
  // Metrics are queued by the interval in which they may next change, since most seldom do.
  using Change = std::pair<std::size_t, std::size_t>;
  std::priority_queue<Change, std::vector<Change>, std::greater<>> changes;
  std::vector<std::size_t> changing;
  for (std::size_t i = 0; i < intervals.size(); ++i) {
    const Nanos begin = intervals[i].begin - trace_start;
    const Nanos end = intervals[i].end - trace_start;
    if (trace.ticks(end) == trace.ticks(begin)) continue;
    const bool resumes = trace.ticks(begin) > trace.ticks(held_until) || held.empty();
    if (resumes) {
      trace.add_events(thread, held_until, held);
      held.clear();
      for (const EventSeries& metric : row.metrics) held.push_back({metric.type, 0});
      changes = {};
      changing.resize(held.size());
      std::iota(changing.begin(), changing.end(), 0);
    }
    for (; !changes.empty() && changes.top().first <= i; changes.pop()) {
      changing.push_back(changes.top().second);
    }
    due.clear();
    std::erase_if(changing, [&](std::size_t m) {
      const EventSeries& metric = row.metrics[m];
      const std::int64_t value = metric.value(i);
      if (resumes || value != held[m].value) due.push_back(held[m]);
      held[m].value = value;
      const std::size_t next = metric.curve ? metric.curve->next_change(i) : i + 1;
      if (next > i + 1) changes.emplace(next, m);
      return next > i + 1;
    });
    trace.add_events(thread, begin, due);
    held_until = end;
  }
  trace.add_events(thread, held_until, held);
}

double joules_before(const analysis::NodeTimeline& timeline, Nanos time) {
  double joules = 0;
  for (std::size_t i = 0; i < timeline.total.size(); ++i) {
    const analysis::Interval& interval = timeline.intervals[i];
    joules += timeline.total[i].value *
              std::clamp(to_seconds(time - interval.begin) / interval.seconds(), 0.0, 1.0);
  }
  return joules;
}

class RunWriter {
 public:
  RunWriter(TraceWriter& trace, const analysis::RunSummary& run, const RunPlacement& placement)
      : trace_(trace),
        with_states_(placement.with_states),
        labels_(trace.labels, placement.first_type),
        nodes_(trace.layout.add_application("Nodes of " + run.id())) {}

  void add_node(const analysis::NodeSummary& node, const analysis::NodeTimeline& timeline,
                NodePlace place) {
    const std::string& host = node.header.node.host;
    const TaskId task = trace_.layout.add_task(nodes_, place.node, host);
    const std::vector<NodeCurve> curves = curves_of(node, timeline);
    for (const NodeRow& row : rows_of(node, timeline, curves, labels_)) {
      const ThreadId thread =
          trace_.layout.add_thread(task, row.device.empty() ? host : row.device + " @ " + host);
      write_row(trace_, thread, row, timeline.intervals, place.trace_start);
      for (const EventSeries& metric : row.metrics) written_.insert(metric.type);
    }
    for (const analysis::Span& span : with_states_ ? node.measured : analysis::Spans()) {
      trace_.add_running_state({task, 1}, timeline.on_axis(span.begin) - place.trace_start,
                               timeline.on_axis(span.end) - place.trace_start);
    }
    add_regions(node, timeline, place);
  }

  /// Paraver complains of a view if an event in it never occurs, so each of those gets one 0.
  void add_unwritten_types() {
    if (regions_ != 0) written_.insert(labels_.type(event::region));
    std::vector<EventValue> zeros;
    for (const auto& [type, label] : trace_.labels) {
      if (!written_.contains(type)) zeros.push_back({type, 0});
    }
    trace_.add_events({{nodes_, 1}, 1}, 0s, zeros);
  }

 private:
  void add_regions(const analysis::NodeSummary& node, const analysis::NodeTimeline& timeline,
                   NodePlace place) {
    TraceLayout& layout = trace_.layout;
    const std::string& host = node.header.node.host;
    std::map<std::size_t, TaskId> tasks;
    std::map<std::pair<std::size_t, std::uint32_t>, ThreadId> threads;
    read_region_changes(node, timeline, [&](const RegionChange& change) {
      const auto [thread, is_new] = threads.try_emplace({change.process, change.thread});
      if (is_new) {
        if (regions_ == 0) regions_ = layout.add_application("Regions");
        if (!tasks.contains(change.process)) {
          tasks[change.process] = layout.add_task(
              regions_, place.node, fmt::format("{} @ {}", change.process_name, host));
        }
        thread->second = layout.add_thread(
            tasks[change.process],
            fmt::format("{}, thread {} @ {}", change.process_name, change.thread, host));
      }
      const std::int64_t region =
          change.open.empty() ? 0 : labels_.value(event::region, change.open.back());
      trace_.add_events(thread->second, change.time - place.trace_start,
                        std::array{EventValue{labels_.type(event::region), region}});
    });
  }

  TraceWriter& trace_;
  bool with_states_;
  RunLabels labels_;
  std::uint32_t nodes_;
  std::uint32_t regions_ = 0;
  std::set<std::uint32_t> written_;
};

}  // namespace

double add_run(TraceWriter& trace, const analysis::RunSummary& run,
               const analysis::Timelines& timelines, const RunPlacement& placement) {
  RunWriter writer(trace, run, placement);
  ProgressBar progress("Writing nodes", run.nodes.size());
  double early_joules = 0;
  for (std::size_t i = 0; i < run.nodes.size(); ++i) {
    const analysis::NodeTimeline timeline = timelines.of(i);
    writer.add_node(run.nodes[i], timeline, placement.nodes[i]);
    early_joules += joules_before(timeline, placement.nodes[i].trace_start);
    progress.show(i + 1);
  }
  writer.add_unwritten_types();
  return early_joules;
}

std::vector<std::string> caveats_of(const analysis::RunSummary& run, const TraceLayout& layout) {
  std::vector<std::string> caveats;
  if (const auto caveat = whole_node_caveat(run, event::node_power.label))
    caveats.push_back(*caveat);
  if (layout.threads() > UINT16_MAX) {
    caveats.push_back(fmt::format(
        "the trace has {} threads; Paraver shows more than {} only if it was configured with "
        "--enable-extended-objects",
        layout.threads(), UINT16_MAX));
  }
  return caveats;
}

}  // namespace jobwatt::formats::paraver
