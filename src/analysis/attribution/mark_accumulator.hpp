#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "analysis/attribution/mark_summary.hpp"
#include "analysis/attribution/node_attribution.hpp"
#include "analysis/node_summary.hpp"

namespace jobwatt::analysis {

/// One dimension of one recording. Ticks wait here until the meters have caught up, and
/// are then divided among the regions and forgotten.
class MarkAccumulator {
 public:
  void take(const recording::Marks& marks);

  /// Enters the ticks that end by `until`. Only time in `windows` and before `latest` counts.
  void settle(Instant until, Instant latest, const std::vector<Window>& windows,
              const Tracks& tracks, const ActiveExecutions& active,
              const EnergyAccumulator& accumulator);

  /// When the first tick that waits began; Instant::max() if none does.
  Instant waiting_from() const {
    return waiting_.empty() ? Instant::max() : waiting_.front().span.begin;
  }

  /// `node` has its energy already.
  MarkSummary summarise(const NodeTotals& totals, const NodeSummary& node) &&;

 private:
  using ProcessKey = std::pair<std::string, std::uint32_t>;  ///< A source, and its number.
  /// With this accumulator's numbers for paths and counters.
  struct Entry {
    ProcessKey key;
    std::shared_ptr<const recording::MarkedProcess> process;
    recording::ProcessMarks marks;
  };
  struct Tick {
    Span span;
    std::vector<Entry> entries;
  };
  struct PathTotal {
    std::uint64_t calls = 0;
    double seconds = 0;
  };
  using CounterValues = std::map<std::pair<std::uint32_t, std::uint32_t>, recording::CounterValue>;

  std::map<std::uint32_t, std::uint32_t> number_paths(const recording::Marks& marks);
  std::map<std::uint32_t, std::uint32_t> number_counters(const recording::Marks& marks);
  void count(const Entry& entry);
  void fold(const CounterValues& values);

  std::deque<Tick> waiting_;
  RegionTree tree_;
  std::vector<PathTotal> path_totals_;
  std::vector<recording::CounterName> counter_names_;
  std::map<std::string, std::uint32_t> counter_numbers_;
  std::map<ProcessKey, CounterValues> live_counters_;
  MarkSummary summary_;
  NodeAttribution attribution_;
};

}  // namespace jobwatt::analysis
