#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>

#include "measure/sources/markers/node_names.hpp"
#include "measure/sources/parsec/segment.hpp"

namespace jobwatt::measure::parsec {

/// Adds up one segment's values across its resets and wraps, as counters of its execution units.
class CounterTotals {
 public:
  /// What makes a total doubtful is noted in `marks`.
  void add(Snapshot now, NodeNames& names, recording::Marks& marks);
  /// Instead of a first `add`: only what is added from here on counts.
  void resume_from(Snapshot start);

  std::size_t changed() const { return changed_.size(); }
  /// Those that changed since the last call.
  std::vector<recording::CounterValue> release();
  const std::optional<Snapshot>& last() const { return last_; }

 private:
  using Cell = std::pair<std::uint32_t, std::uint32_t>;  ///< A thread and a counter.

  /// How often the values were zeroed between the last snapshot and this one.
  std::uint64_t resets_before(const Snapshot& now) const;
  void add_property(const Snapshot& now, Level level, std::size_t property, std::uint32_t counter,
                    recording::Marks& marks);

  std::optional<Snapshot> last_;
  std::map<Cell, recording::CounterValue> totals_;
  std::map<std::pair<Level, std::size_t>, Value> counted_;  ///< Since the last reset, by place.
  std::set<Cell> changed_;
};

}  // namespace jobwatt::measure::parsec
