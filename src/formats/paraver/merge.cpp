#include "formats/paraver/merge.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "analysis/attribution/mark_warnings.hpp"
#include "analysis/timeline.hpp"
#include "base/error.hpp"
#include "base/host_list.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "formats/common/export_request.hpp"
#include "formats/common/node_curves.hpp"
#include "formats/paraver/host_matching.hpp"
#include "formats/paraver/original_trace.hpp"
#include "formats/paraver/run_records.hpp"
#include "formats/paraver/task_energy.hpp"
#include "formats/paraver/trace_scan.hpp"
#include "formats/paraver/views.hpp"

namespace jobwatt::formats::paraver {
namespace {

/// Each node is placed by its own clock, so it does not matter how well the nodes' clocks agree.
std::map<std::size_t, Nanos> starts_by(Alignment::Method method, const analysis::RunSummary& run,
                                       const analysis::Timelines& timelines,
                                       const std::map<std::size_t, Nanos>& clocks, Nanos length) {
  std::map<std::size_t, Nanos> starts;
  for (const auto& [index, clock] : clocks) {
    const analysis::NodeSummary& node = run.nodes[index];
    if (!node.anchor) continue;
    const Nanos anchored = method == Alignment::Method::unix_time
                               ? node.anchor->wall.time_since_epoch()
                               : node.anchor->monotonic;
    const Instant start = node.anchor->time + (clock - anchored);
    if (!overlap(node.measured, {{start, start + length}})) continue;
    starts[index] = start.time_since_epoch() + timelines.shift(index);
  }
  return starts;
}

/// `clocks` has what the clocks of some of the run's nodes showed at the trace's time 0. One counts
/// if it puts the trace in the time for which its node was measured. An `offset` overrides them.
Alignment align_trace(const analysis::RunSummary& run, const analysis::Timelines& timelines,
                      const std::map<std::size_t, Nanos>& clocks, Nanos trace_length,
                      std::optional<Nanos> offset) {
  using Method = Alignment::Method;
  const std::size_t nodes = run.nodes.size();
  if (offset) return {Method::offset, std::vector(nodes, *offset), *offset};
  for (const Method method : {Method::unix_time, Method::monotonic_time}) {
    const auto starts = starts_by(method, run, timelines, clocks, trace_length);
    if (starts.empty()) continue;
    std::vector<Nanos> sorted;
    sorted.reserve(starts.size());
    for (const auto& [node, time] : starts) sorted.push_back(time);
    std::ranges::sort(sorted);
    const Nanos middle = sorted[(sorted.size() - 1) / 2];
    Alignment alignment{method, std::vector(nodes, middle), middle};
    for (const auto& [node, time] : starts) alignment.trace_starts[node] = time;
    return alignment;
  }
  return {Method::start, std::vector<Nanos>(nodes)};
}

constexpr std::uint32_t compss_task_type = 8'000'000;

/// The steps of a merge, in the order in which they are taken.
class Merger {
 public:
  Merger(const analysis::RunSummary& run, const MergeRequest& request, const fs::path& trace)
      : run_(run),
        request_(request),
        timelines_(timelines_of(run, {.step = request.step})),
        reader_(std::in_place, trace, "Reading the trace"),
        original_(trace, reader_->layout()),
        task_type_(request.task_event.empty() ? compss_task_type
                                              : original_.find_type(request.task_event)),
        task_label_(original_.labels.contains(task_type_) ? original_.labels.at(task_type_)
                                                          : EventLabel()),
        result_{.trace = trace} {}

  MergeResult merge(OutputFolder& out, const std::string& name) && {
    match_nodes();
    TaskLog log(out.scratch());
    scan(log);
    align();
    attribute_energy(log);
    write(out, name);
    result_.files = out.commit();
    return std::move(result_);
  }

 private:
  void warn(const char* code, std::string message) {
    result_.tasks.warnings.push_back({code, "", std::move(message)});
  }

  void match_nodes() {
    std::vector<std::string> hosts;
    for (const analysis::NodeSummary& node : run_.nodes) {
      // A host that restarted is several nodes of a run, and the first stands for all.
      first_of_host_.try_emplace(node.header.node.host, hosts.size());
      hosts.push_back(node.header.node.host);
    }
    std::vector<std::string> names;
    for (const std::string& host : match_hosts(original_.layout, hosts, request_.host_map)) {
      names.push_back(name_of_node(original_.layout, names.size()));
      result_.nodes.push_back({names.back(), host});
      groups_.push_back(host.empty() ? std::nullopt : std::optional(first_of_host_.at(host)));
      if (!host.empty()) trace_nodes_.try_emplace(host, names.size());
    }
    if (trace_nodes_.empty()) {
      throw Error(printable(fmt::format(
          "no node of {} ({}) is one of run {} ({}); if they belong together, pair them as in "
          "--host-map {}={}",
          original_.path.native(), name_a_few(names), run_.id(), name_a_few(hosts), names.at(0),
          hosts.front())));
    }
    for (const auto& [host, index] : first_of_host_) {
      if (!trace_nodes_.contains(host)) result_.nodes.push_back({"", host});
    }
  }

  void scan(TaskLog& log) {
    scan_ = scan_trace(*reader_, task_type_, groups_, log);
    log.close();
    result_.records = scan_.records;
    result_.was_sorted = scan_.sorted;
    if (const auto line = reader_->cut_line()) {
      warn("trace-truncated"_warning,
           fmt::format("{} is cut short in line {}; every whole record was kept",
                       original_.path.native(), *line));
    }
    reader_.reset();
  }

  void align() {
    std::map<std::size_t, Nanos> clocks;
    for (const auto& [node, clock] : scan_.clocks) {
      if (groups_[node]) clocks.try_emplace(*groups_[node], clock);
    }
    result_.alignment = align_trace(run_, timelines_, clocks, scan_.length, request_.offset);
    // A run that was imported without dates has no clock to compare.
    if (result_.alignment.method != Alignment::Method::start || clocks.empty() || !run_.started) {
      return;
    }
    const WallTime begun(clocks.begin()->second);
    const bool is_date = begun > WallTime(30 * 365 * 24h);
    warn("trace-clock-differs"_warning,
         fmt::format("the trace's clock {}, so the two may not be of the same job",
                     is_date ? fmt::format("says that it began at {}, and the run at {}",
                                           format_utc(begun), format_utc(timelines_.origin()))
                             : "matches no clock of the run"));
  }

  void attribute_energy(const TaskLog& log) {
    const EventLabel label{task_label_.name.empty() ? "Task" : task_label_.name, 0,
                           task_label_.values};
    std::vector<analysis::MarkSummary> by_node(run_.nodes.size());
    for_each_in_parallel(by_node.size(), "Dividing energy among tasks", [&](std::size_t i) {
      const std::size_t group = first_of_host_.at(run_.nodes[i].header.node.host);
      if (!log.has(group)) return;
      const Instant start(result_.alignment.trace_starts[i] - timelines_.shift(i));
      by_node[i] =
          energy_of_tasks(run_.nodes[i], {log, group}, {start, start + scan_.length}, label);
    });
    analysis::RunSummary& tasks = result_.tasks;
    tasks.ids = run_.ids;
    tasks.energy = run_.energy;
    tasks.split = run_.split;
    for (const analysis::MarkSummary& marks : by_node) tasks.marks.add_elsewhere(marks);
    add_mark_warnings(tasks);
    result_.unmeasured_tasks = scan_.tasks;
    for (const auto& [name, type] : tasks.marks.regions) {
      result_.unmeasured_tasks -= std::min(type.calls, result_.unmeasured_tasks);
    }
    if (scan_.tasks == 0 && !request_.task_event.empty()) {
      warn("no-tasks"_warning,
           fmt::format("the trace has no event of type {} that begins a task", task_type_));
    }
  }

  void write(OutputFolder& out, const std::string& name) {
    TraceWriter trace(out);
    trace.layout = original_.layout;
    trace.layout.communicators = scan_.communicators;
    RunPlacement placement{.first_type = original_.first_free_type()};
    for (std::size_t i = 0; i < run_.nodes.size(); ++i) {
      const std::string& host = run_.nodes[i].header.node.host;
      if (!trace_nodes_.contains(host)) trace_nodes_[host] = trace.layout.add_node(host);
      placement.nodes.push_back({trace_nodes_[host], result_.alignment.trace_starts[i]});
    }
    const double early_joules = add_run(trace, run_, timelines_, placement);
    result_.before_trace =
        run_.energy.scaled(early_joules > 0 ? early_joules / run_.energy.joules : 0);
    trace.write(name, {original_.pcf, [&](const TraceWriter::LineSink& take) {
                         original_.copy_lines(scan_.sorted, out.scratch(), take);
                       }});
    const bool has_tasks = scan_.tasks > 0;
    write_views(name, placement.first_type,
                has_tasks ? task_type_ : placement.first_type + event::region.offset,
                has_tasks ? task_label_.name : std::string(event::region.label), out);
    const std::vector<std::string> caveats = caveats_of(run_, trace.layout);
    write_basis_file(run_, name, caveats, out);
    for (const std::string& caveat : caveats) warn("trace-caveat"_warning, caveat);
  }

  const analysis::RunSummary& run_;
  const MergeRequest& request_;
  analysis::Timelines timelines_;
  std::optional<TraceReader> reader_;
  OriginalTrace original_;
  std::uint32_t task_type_;
  EventLabel task_label_;
  MergeResult result_;
  std::map<std::string, std::size_t> first_of_host_;
  std::map<std::string, std::uint32_t> trace_nodes_;  ///< By the run's name of the host.
  std::vector<std::optional<std::size_t>> groups_;    ///< The run's node for each of the trace's.
  TraceScan scan_;
};

}  // namespace

MergeResult merge_trace(const analysis::RunSummary& run, const MergeRequest& request) {
  if (run.nodes.empty()) throw Error("run " + run.id() + " has no node that was measured");
  std::error_code absent;
  const bool is_log_folder = fs::is_directory(request.trace, absent);
  const fs::path trace = is_log_folder ? find_trace(request.trace) : request.trace;
  const fs::path folder = is_log_folder ? request.out.value_or(request.trace) / "final_trace"
                                        : request.out.value_or("final_trace");
  const std::string name = is_log_folder ? "trace" : companion_of(trace, "").filename().native();
  for (const char* extension : {".prv", ".pcf", ".row"}) {
    if (fs::equivalent(folder / (name + extension), companion_of(trace, extension), absent)) {
      throw UsageError(
          fmt::format("the merged trace would replace {}; name another folder with --out",
                      companion_of(trace, extension).native()));
    }
  }
  OutputFolder out(folder);
  return Merger(run, request, trace).merge(out, name);
}

}  // namespace jobwatt::formats::paraver
