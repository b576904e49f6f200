#include "compat/ear/process_rows.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "compat/ear/quantities.hpp"

namespace jobwatt::compat::ear {
namespace {

void add_figures(RowFigures& sum, const RowFigures& more) {
  std::ranges::transform(sum.node, more.node, sum.node.begin(), std::plus());
  for (const auto& [number, figures] : more.gpus) {
    auto& gpu = sum.gpus[number];
    std::ranges::transform(gpu, figures, gpu.begin(), std::plus());
  }
}

/// An imported run has EAR's own division.
std::map<std::string_view, const analysis::Curve*> stated_parts(
    const analysis::NodeSummary& node, const analysis::NodeTimeline& timeline) {
  std::map<std::string_view, const analysis::Curve*> parts;
  for (std::size_t i = 0; i < node.devices.size(); ++i) {
    const recording::Device& device = node.devices[i].device;
    if (device.kind == recording::DeviceKind::part &&
        device.source == formats::ear_quantity::source) {
      parts[device.name] = &timeline.devices[i];
    }
  }
  return parts;
}

/// Figures that are being added up over time.
struct RowSums {
  RowFigures sums;     ///< Counts, and everything else times seconds.
  RowFigures known_s;  ///< For how long each mean was known; 0 for shares.

  void add(const RowSums& more) {
    add_figures(sums, more.sums);
    add_figures(known_s, more.known_s);
  }

  RowFigures over(double seconds) const {
    RowFigures figures = sums;
    for (std::size_t i = 0; !is_count(static_cast<Column>(i)); ++i) {
      figures.node[i] /= known_s.node[i] > 0 ? known_s.node[i] : seconds;
    }
    for (auto& [number, gpu] : figures.gpus) {
      const auto& known = known_s.gpus.at(number);
      for (std::size_t i = 0; i < gpu.size(); ++i) gpu[i] /= known[i] > 0 ? known[i] : seconds;
    }
    if (figures[Column::cpi] == 0 && figures[Column::instructions] > 0) {
      figures[Column::cpi] = figures[Column::cycles] / figures[Column::instructions];
    }
    return figures;
  }
};

/// Fills EAR's columns for each process of a node, with its part of those that processes share.
class ColumnDivision {
 public:
  /// The arguments must outlive it.
  ColumnDivision(const analysis::NodeSummary& node, const analysis::NodeTimeline& timeline,
                 const std::vector<Process>& processes)
      : timeline_(timeline),
        division_(node, timeline, processes, stated_parts(node, timeline)),
        job_usage_(usage_of(recording::device_name::job)) {
    // DRAM_POWER_W and PCK_POWER_W are meters' names, so an estimate has no place there.
    if (!node.split.dram.estimated) shares_.push_back({Column::dram_watts, {&timeline.dram}});
    if (!node.split.cpu.estimated) shares_.push_back({Column::package_watts, {&timeline.cpu}});
    for (const auto& figure : node_column_series) {
      if (const analysis::Curve* curve = timeline.find_curve(figure.device, figure.quantity)) {
        (figure.is_shared ? shares_ : means_)
            .push_back({figure.column, {curve, 1 / figure.factor}});
      }
    }
    for (const auto& gpu : division_.gpus()) {
      auto& means = gpu_means_.emplace_back();
      for (const auto& figure : gpu_column_series) {
        const auto* curve =
            timeline.find_curve(node.devices[gpu.device].device.name, figure.quantity);
        means.push_back({figure.column, {curve, 1 / figure.factor}});
      }
    }
    for (const Process& process : processes)
      own_usage_.push_back(usage_of(process.execution->device));
  }

  /// Divides some `seconds` of an interval among the processes that are `present` for all of them.
  std::vector<RowSums> divide(std::size_t interval, double seconds,
                              std::span<const std::size_t> present) const {
    const auto [parts, joules, first_users] = division_.divide(interval, seconds, present);
    std::vector<RowSums> all_sums(present.size());
    // A GPU's own columns are in one row only, so that they too can be added.
    for (int gpu = 0; gpu < std::ssize(first_users); ++gpu) {
      add_gpu(gpu, interval, seconds, all_sums[first_users[gpu]]);
    }
    for (std::size_t i = 0; i < present.size(); ++i) {
      RowSums& sums = all_sums[i];
      sums.sums[Column::node_watts] = joules[i];
      for (const auto& [column, input] : shares_) {
        sums.sums[column] +=
            timeline_.amount_in(*input.curve, interval, seconds) * input.factor * parts[i];
      }
      for (const auto& [column, input] : means_) {
        const auto mean = timeline_.rate_in(input.curve, interval);
        if (!mean) continue;
        sums.sums[column] = *mean * input.factor * seconds;
        sums.known_s[column] = seconds;
      }
      const ColumnCurves& own = own_usage_[present[i]];
      for (const auto& [column, input] : own.empty() ? job_usage_ : own) {
        sums.sums[column] += timeline_.rate_in(input.curve, interval).value_or(0) * input.factor *
                             seconds * (own.empty() ? parts[i] : 1);
      }
    }
    return all_sums;
  }

 private:
  struct ScaledCurve {
    const analysis::Curve* curve;
    double factor = 1;  ///< To EAR's unit.
  };
  using ColumnCurves = std::vector<std::pair<Column, ScaledCurve>>;

  ColumnCurves usage_of(std::string_view device) const {
    ColumnCurves curves;
    if (const analysis::Curve* cpu = timeline_.find_curve(device, recording::quantity::cpu_time)) {
      curves.push_back({Column::cpu_percent, {cpu, 100}});
    }
    for (const std::string_view direction :
         {recording::quantity::read, recording::quantity::written}) {
      if (const analysis::Curve* bytes = timeline_.find_curve(device, direction))
        curves.push_back({Column::io_mbs, {bytes, 1e-6}});
    }
    return curves;
  }

  void add_gpu(int number, std::size_t interval, double seconds, RowSums& sums) const {
    auto& figures = sums.sums.gpus[number];
    auto& known_s = sums.known_s.gpus[number];
    figures[static_cast<std::size_t>(GpuColumn::watts)] =
        timeline_.amount_in(timeline_.devices[division_.gpus()[number].device], interval, seconds);
    for (const auto& [column, input] : gpu_means_[number]) {
      const auto mean = timeline_.rate_in(input.curve, interval);
      if (!mean) continue;
      figures[static_cast<std::size_t>(column)] = *mean * input.factor * seconds;
      known_s[static_cast<std::size_t>(column)] = seconds;
    }
  }

  const analysis::NodeTimeline& timeline_;
  analysis::ProcessDivision division_;
  ColumnCurves shares_;
  ColumnCurves means_;
  ColumnCurves job_usage_;
  std::vector<ColumnCurves> own_usage_;                                    ///< By process.
  std::vector<std::vector<std::pair<GpuColumn, ScaledCurve>>> gpu_means_;  ///< By GPU.
};

using std::chrono::ceil;
using std::chrono::floor;

/// One process's figures, whole and by window.
class ProcessTotals {
 public:
  ProcessTotals(const Process& process, Seconds window)
      : process_(process),
        window_(window),
        first_(std::max(floor<Seconds>(process.time.begin),
                        std::chrono::round<Seconds>(process.node_time.begin))),
        last_(std::min(ceil<Seconds>(process.time.end), floor<Seconds>(process.node_time.end))) {}

  /// No piece may reach across one of these.
  void add_edges(std::set<Nanos>& edges) const {
    edges.insert({process_.time.begin, process_.time.end, first_, last_});
  }

  void add(Nanos begin, const RowSums& sums) {
    whole_.add(sums);
    if (begin >= first_ && begin < last_) windows_[begin / window_].add(sums);
  }

  ProcessRows rows() const {
    ProcessRows rows{.process = process_,
                     .start = first_,
                     .end = ceil<Seconds>(process_.time.end),
                     .figures = whole_.over(process_.time.seconds())};
    for (const auto& [index, sums] : windows_) {
      const Seconds begin = std::max(first_, index * window_);
      const Seconds end = std::min(last_, (index + 1) * window_);
      // Over the node's time rather than its own, or the shares would add up to too much.
      const analysis::Interval measured{std::max<Nanos>(begin, process_.node_time.begin), end};
      rows.loops.push_back({begin, end, sums.over(measured.seconds())});
    }
    if (rows.loops.empty()) {
      rows.start = floor<Seconds>(process_.time.begin);
      rows.loops.push_back({rows.start, rows.start + 1s, rows.figures});
    }
    return rows;
  }

 private:
  Process process_;
  Seconds window_;
  Seconds first_;
  Seconds last_;
  RowSums whole_;
  std::map<Nanos::rep, RowSums> windows_;
};

}  // namespace

std::vector<ProcessRows> rows_of_node(const analysis::NodeSummary& node,
                                      const analysis::NodeTimeline& timeline, Seconds window) {
  const std::vector<Process> processes = processes_of(timeline);
  const ColumnDivision division(node, timeline, processes);
  std::vector<ProcessTotals> totals;
  totals.reserve(processes.size());
  std::set<Nanos> edges{Nanos::max()};
  for (const Process& process : processes) totals.emplace_back(process, window).add_edges(edges);

  std::vector<std::size_t> present;
  std::size_t arrived = 0;
  for (std::size_t index = 0; index < timeline.intervals.size(); ++index) {
    const analysis::Interval& interval = timeline.intervals[index];
    for (analysis::Interval piece{.end = interval.begin}; piece.end < interval.end;) {
      piece = {piece.end, std::min(interval.end, *edges.upper_bound(piece.end))};
      while (arrived < processes.size() && processes[arrived].time.begin <= piece.begin) {
        present.push_back(arrived++);
      }
      std::erase_if(present, [&](auto each) { return processes[each].time.end <= piece.begin; });
      if (present.empty()) continue;
      const std::vector<RowSums> all_sums = division.divide(index, piece.seconds(), present);
      for (std::size_t i = 0; i < present.size(); ++i)
        totals[present[i]].add(piece.begin, all_sums[i]);
    }
  }
  std::vector<ProcessRows> rows(totals.size());
  std::ranges::transform(totals, rows.begin(), &ProcessTotals::rows);
  return rows;
}

}  // namespace jobwatt::compat::ear
