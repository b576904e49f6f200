#include "compat/ear/process_rows.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace jobwatt::compat::ear {
namespace {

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
