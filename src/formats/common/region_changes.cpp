#include "formats/common/region_changes.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

namespace jobwatt::formats {
namespace {

using OpenRegions = std::vector<std::string>;

/// Each change is held back until the next, which tells whether edges are missing between them.
class RegionFollower : public MarksOnlySink {
 public:
  RegionFollower(const analysis::NodeTimeline& timeline,
                 const std::function<void(const RegionChange&)>& take)
      : timeline_(timeline), take_(take) {}

  void take_marks(const recording::Marks& marks) override {
    std::map<std::uint32_t, OpenRegions> paths{{0, {}}};
    for (const auto& [number, path] : marks.paths) {
      (paths[number] = paths[path.parent]).push_back(path.region);
    }
    for (const recording::MarkTick& tick : marks.ticks) {
      latest_ = std::max(latest_, tick.end);
      for (const recording::ProcessMarks& process_marks : tick.processes) {
        const recording::MarkedProcess& marked = marks.processes.at(process_marks.process);
        const std::optional<int> rank = measured_rank(marked, timeline_);
        if (!rank) continue;
        const auto [entry, is_new] = processes_.try_emplace({marks.source, process_marks.process});
        Process& process = entry->second;
        if (is_new) {
          process.number = count_++;
          process.name = fmt::format("rank {}", *rank);
          if (marked.pid > 0) process.name += fmt::format(", pid {}", marked.pid);
        }
        follow(process, process_marks, tick, paths);
        if (process_marks.ended) close(process, tick.end);
      }
    }
  }

  void end_recording() {
    for (auto& [key, process] : processes_) close(process, latest_);
    processes_.clear();
  }

 private:
  struct Thread {
    Instant since;
    OpenRegions open;
  };
  struct Process {
    std::size_t number = 0;
    std::string name;
    std::map<std::uint32_t, Thread> threads;
    Instant last_loss;  ///< The end of the last tick from which edges are missing.
  };

  static void mark_as_thinned(OpenRegions& open, const OpenRegions& later) {
    open.erase(std::ranges::mismatch(open, later).in1, open.end());
    open.emplace_back(thinned_region);
  }

  void follow(Process& process, const recording::ProcessMarks& process_marks,
              const recording::MarkTick& tick, const std::map<std::uint32_t, OpenRegions>& paths) {
    std::uint64_t recorded = 0;
    for (const recording::RegionEvents& timeline : process_marks.timelines) {
      recorded += timeline.edges.size() + timeline.thinned;
      Instant time = tick.begin;
      for (const recording::RegionEdge& edge : timeline.edges) {
        time += edge.gap;
        const auto [entry, is_new] =
            process.threads.try_emplace(timeline.thread, Thread{tick.begin});
        Thread& thread = entry->second;
        const OpenRegions& open = paths.at(edge.path);
        const bool after_loss = timeline.thinned > 0 && &edge == timeline.edges.data();
        if (after_loss) mark_as_thinned(thread.open, open);
        if (after_loss || !is_new) emit(process, timeline.thread, thread);
        thread.since = is_new && !after_loss ? time : std::max(thread.since, time);
        thread.open = open;
      }
    }
    if (process_marks.edges > recorded) process.last_loss = tick.end;
  }

  void close(Process& process, Instant time) {
    for (auto& [number, thread] : process.threads) {
      if (!thread.open.empty() && process.last_loss > thread.since)
        mark_as_thinned(thread.open, {});
      emit(process, number, thread);
      if (!thread.open.empty()) emit(process, number, {std::max(time, thread.since)});
    }
    process.threads.clear();
  }

  void emit(const Process& process, std::uint32_t number, const Thread& thread) const {
    const Nanos time =
        std::clamp(timeline_.on_axis(thread.since), timeline_.intervals.front().begin,
                   timeline_.intervals.back().end);
    take_({process.number, process.name, number, time, thread.open});
  }

  const analysis::NodeTimeline& timeline_;
  const std::function<void(const RegionChange&)>& take_;
  std::map<std::pair<std::string, std::uint32_t>, Process> processes_;
  std::size_t count_ = 0;
  Instant latest_{};
};

}  // namespace

std::optional<int> measured_rank(const recording::MarkedProcess& process,
                                 const analysis::NodeTimeline& timeline) {
  const auto execution = timeline.executions.find(process.execution);
  if (execution == timeline.executions.end()) return process.rank.value_or(0);
  if (execution->second.warmup) return std::nullopt;
  return process.rank.value_or(execution->second.rank.value_or(0));
}

void read_region_changes(const analysis::NodeSummary& node, const analysis::NodeTimeline& timeline,
                         const std::function<void(const RegionChange&)>& take) {
  if (node.marks.edges == 0 || timeline.intervals.empty()) return;
  RegionFollower follower(timeline, take);
  for (const std::string& path : node.recordings) {
    read_recording(path, follower);
    follower.end_recording();
  }
}

}  // namespace jobwatt::formats
