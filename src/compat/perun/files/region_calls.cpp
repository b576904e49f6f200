#include "compat/perun/files/region_calls.hpp"

#include <algorithm>

#include "formats/common/region_changes.hpp"

namespace jobwatt::compat::perun {
namespace {

/// Follows the marks of one recording.
class CallFinder : public formats::MarksOnlySink {
 public:
  CallFinder(const analysis::NodeTimeline& timeline,
             const std::map<std::size_t, std::vector<IntervalPart>>& rounds,
             std::map<std::size_t, RoundCalls>& found)
      : timeline_(timeline), found_(found) {
    for (const auto& [number, pieces] : rounds) {
      rounds_[pieces.front().span.begin] = {number,
                                            {pieces.front().span.begin, pieces.back().span.end}};
    }
  }

  void take_marks(const recording::Marks& marks) override {
    Paths& paths = paths_[marks.source];
    paths.insert(marks.paths.begin(), marks.paths.end());
    for (const recording::MarkTick& tick : marks.ticks) {
      for (const recording::ProcessMarks& process_marks : tick.processes) {
        const auto rank =
            formats::measured_rank(marks.processes.at(process_marks.process), timeline_);
        if (!rank) continue;
        Process& process = processes_[{marks.source, process_marks.process}];
        process.rank = *rank;
        take_process_marks(paths, process, tick, process_marks);
        if (process_marks.ended) processes_.erase({marks.source, process_marks.process});
      }
    }
  }

  /// What is still open lasted until the recording ended.
  void finish() {
    for (auto& [id, process] : processes_) close_all(paths_.at(id.first), process);
  }

 private:
  using Paths = std::map<std::uint32_t, recording::PathName>;
  struct Round {
    std::size_t number = 0;
    analysis::Interval span;
  };
  struct OpenCall {
    std::uint32_t path = 0;
    Nanos begin{};
    std::uint64_t number = 0;  ///< Among the calls of its path, if it was alone in its tick.
  };
  struct Process {
    int rank = 0;
    Nanos seen{};
    std::map<std::uint32_t, std::uint64_t> calls;            ///< So far, by path.
    std::map<std::uint32_t, std::vector<OpenCall>> threads;  ///< The innermost last.
  };

  /// The last that began before `time`, or else the first.
  const Round& round_at(Nanos time) const {
    const auto next = rounds_.lower_bound(time);
    return (next == rounds_.begin() ? next : std::prev(next))->second;
  }

  Calls& calls_of(const Round& round, const std::string& region, const Process& process) {
    return found_[round.number][region][process.rank];
  }

  void close(const Paths& paths, const Process& process, std::vector<OpenCall>& open, Nanos end) {
    const Round& round = round_at(open.back().begin);
    std::vector<double>& edges = calls_of(round, paths.at(open.back().path).region, process).edges;
    for (const Nanos time : {open.back().begin, end}) {
      edges.push_back(to_seconds(std::max(time, round.span.begin) - round.span.begin));
    }
    open.pop_back();
  }

  void close_all(const Paths& paths, Process& process) {
    for (auto& [thread, open] : process.threads) {
      while (!open.empty()) {
        const Nanos begin = open.back().begin;
        close(paths, process, open,
              std::max(begin, std::min(process.seen, round_at(begin).span.end)));
      }
    }
  }

  static bool encloses(const Paths& paths, std::uint32_t outer, std::uint32_t inner) {
    while (inner > outer) inner = paths.at(inner).parent;
    return inner == outer;
  }

  void follow(const Paths& paths, Process& process, Nanos time,
              const recording::RegionEvents& timeline,
              const std::map<std::uint32_t, std::uint64_t>& calls_before) {
    std::vector<OpenCall>& open = process.threads[timeline.thread];
    if (timeline.thinned > 0 && !timeline.edges.empty()) {
      // A call lasted through the thinned edges only if it still encloses the first recorded edge,
      // and its path has not been called again.
      std::erase_if(open, [&](const OpenCall& call) {
        return !encloses(paths, call.path, timeline.edges.front().path) ||
               call.number != process.calls[call.path];
      });
    }
    for (const recording::RegionEdge& edge : timeline.edges) {
      time += edge.gap;
      if (edge.begins && edge.path != 0) {
        const auto before = calls_before.find(edge.path);
        open.push_back({edge.path, time, (before == calls_before.end() ? 0 : before->second) + 1});
      }
      while (!open.empty() && !encloses(paths, open.back().path, edge.path)) {
        close(paths, process, open, time);
      }
    }
  }

  void take_process_marks(const Paths& paths, Process& process, const recording::MarkTick& tick,
                          const recording::ProcessMarks& process_marks) {
    process.seen = timeline_.on_axis(tick.end);
    const Round& round = round_at(process.seen);
    std::map<std::uint32_t, std::uint64_t> calls_before;
    for (const recording::PathUse& use : process_marks.uses) {
      if (use.path == 0) continue;
      calls_before[use.path] = process.calls[use.path];
      process.calls[use.path] += use.calls;
      calls_of(round, paths.at(use.path).region, process).count += use.calls;
      // Time counts for every call that is open, as it does in a list of begins and ends.
      for (std::uint32_t path = use.path; path != 0; path = paths.at(path).parent) {
        calls_of(round, paths.at(path).region, process).seconds += to_seconds(use.own);
      }
    }
    for (const recording::RegionEvents& timeline : process_marks.timelines) {
      follow(paths, process, timeline_.on_axis(tick.begin), timeline, calls_before);
    }
    if (process_marks.ended) close_all(paths, process);
  }

  const analysis::NodeTimeline& timeline_;
  std::map<std::size_t, RoundCalls>& found_;
  std::map<Nanos, Round> rounds_;                                       ///< By begin.
  std::map<std::string, Paths> paths_;                                  ///< By source.
  std::map<std::pair<std::string, std::uint32_t>, Process> processes_;  ///< By source and number.
};

}  // namespace

std::map<std::size_t, RoundCalls> calls_on(
    const analysis::NodeSummary& node, const analysis::NodeTimeline& timeline,
    const std::map<std::size_t, std::vector<IntervalPart>>& rounds) {
  std::map<std::size_t, RoundCalls> found;
  if (node.marks.regions.empty() || rounds.empty()) return found;
  for (const std::string& recording : node.recordings) {
    CallFinder finder(timeline, rounds, found);
    read_recording(recording, finder);
    finder.finish();
  }
  return found;
}

}  // namespace jobwatt::compat::perun
