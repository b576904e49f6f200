#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/attribution/method.hpp"
#include "analysis/energy.hpp"
#include "analysis/spans.hpp"
#include "recording/marks.hpp"

namespace jobwatt::analysis {

struct RegionFigures {
  double duration_s = 0;  ///< Summed over threads, ranks and rounds.
  Energy energy;          ///< What the hardware drew, whoever used it.
  Energy share;           ///< The job's part of that.
  Split split;            ///< Of `energy`.

  /// Per thread that is in the region.
  std::optional<double> mean_watts() const;
  void add_elsewhere(const RegionFigures& more);
};

struct RegionSummary {
  std::uint64_t calls = 0;
  RegionFigures inclusive;
  RegionFigures own;
  Energy idle;  ///< The part of its own energy that is idle power, where that could be told.
  std::map<Attribution, double> joules_by;  ///< Of the inclusive energy.
  std::map<NoFit, double> unfitted_joules;  ///< Of the own energy.

  /// The method behind most of its joules.
  Attribution attribution() const;
  /// The main reason why its own energy was shared by time, if that is its attribution.
  std::optional<NoFit> obstacle() const;
};

struct CounterSummary {
  recording::CounterType type = recording::CounterType::float64;
  std::int64_t whole = 0;  ///< What was added is this plus `real`, which takes what would overflow.
  double real = 0;
  std::uint64_t sets = 0;
  double sum = 0;
  double maximum = 0;
  double last = 0;
  WallTime last_at;

  /// Nothing if it was only set.
  std::optional<double> total() const;
  /// The same without rounding, if it is an integer of 64 bits.
  std::optional<std::int64_t> exact_total() const;
  double mean() const { return sum / static_cast<double>(std::max<std::uint64_t>(sets, 1)); }
  void add(const CounterSummary& more);
};

/// Each of these divides all of the same energy on its own, among "regions" of its kind.
enum class Dimension {
  region,  ///< What the job's markers name.
  task,    ///< The task types of a Paraver trace.
};

/// How one dimension divides a recording, a node or a run. Only markers have counters.
struct MarkSummary {
  std::map<std::string, RegionSummary> regions;
  std::map<std::string, CounterSummary> counters;
  std::set<std::string> unselected_counters;               ///< A few.
  std::map<std::string, recording::MarkProblem> problems;  ///< By code.
  double unmarked_margin_joules = 0;
  /// When any region was open. Past a few hundred, the last span takes in the rest.
  Spans marked;
  std::uint64_t edges = 0;          ///< Begins and ends.
  std::uint64_t thinned_edges = 0;  ///< Those that the timeline lacks.

  /// What the regions' own energies leave of the total.
  Energy unmarked(const Energy& total) const { return rest_of(total, &RegionFigures::energy); }
  /// What their own shares leave of the job's.
  Energy unmarked_share(const Energy& share) const { return rest_of(share, &RegionFigures::share); }
  Energy rest_of(const Energy& whole, Energy RegionFigures::* figure) const;
  /// Scales the regions down where they add up to more than there is, and warns if that is by more
  /// than 5% and more than the whole's own uncertainty.
  void keep_within(const Energy& total, const Energy& share);

  void add(const recording::MarkProblem& problem);
  void add_unselected(const std::string& counter);
  void add_elsewhere(const MarkSummary& more);
};

/// The regions, those with the largest own share first, and then by own time.
std::vector<const std::pair<const std::string, RegionSummary>*> by_own_energy(
    const MarkSummary& marks);

}  // namespace jobwatt::analysis
