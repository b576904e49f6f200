#pragma once

#include <map>
#include <string>
#include <vector>

#include "recording/events.hpp"
#include "recording/marks.hpp"
#include "views/live/follow/lines.hpp"

namespace jobwatt::views::live {

/// Turns the job's own counters into a line for each thread, and its regions into one for each
/// rank.
class MarkTracer {
 public:
  MarkTracer(Keys& keys, Lines& lines) : keys_(keys), lines_(lines) {}

  void note(const recording::Execution& execution) {
    executions_[execution.key] = {execution.rank, execution.warmup};
  }
  /// They wait for `catch_up`, since a process's execution can be written after its first marks.
  void take(const recording::Marks& marks) { waiting_.push_back(marks); }
  /// Marks tell only of change, so the time that has passed without any is entered here.
  void catch_up(bool at_end);

  bool is_full() const { return progress_.size() >= most_lines; }
  static constexpr std::size_t most_lines = 8192;

 private:
  struct ExecutionFacts {
    std::optional<int> rank;
    bool warmup = false;
  };
  struct Progress {
    Line* line = nullptr;
    Instant covered;
    Instant changed;
    Nanos between_changes{};
  };
  /// What each thread had added to each counter.
  using Totals = std::map<std::pair<std::uint32_t, std::uint32_t>, double>;

  void enter(const recording::Marks& marks, analysis::Span tick,
             const recording::ProcessMarks& changes);
  Progress* progress_of(const KeyInfo& key, LineOwner owner, analysis::Span tick);
  void count(Progress& progress, analysis::Span tick, double gain);
  void cover(Progress& progress, Instant until);

  Keys& keys_;
  Lines& lines_;
  std::map<std::string, ExecutionFacts> executions_;
  std::vector<recording::Marks> waiting_;
  std::map<std::pair<const KeyInfo*, LineOwner>, Progress> progress_;
  std::map<std::pair<std::string, std::uint32_t>, Totals> totals_;  ///< By source and process.
};

}  // namespace jobwatt::views::live
