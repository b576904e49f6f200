#pragma once

#include <map>
#include <optional>
#include <string>

#include "measure/sources/job/stack_numbers.hpp"

namespace jobwatt::measure::profiler {

/// The meters are read at `origin` and at each `period` from it.
struct TickGrid {
  Instant origin;
  Nanos period{};
};

/// Whose sample it is.
struct SampleOwner {
  std::optional<int> rank;
  bool is_main_thread = true;
};

/// Counts samples by tick, and apart from that by rank. Both are kept to about 1 KB a second: by
/// longer ticks, then by fewer entries for rare stacks, and by rarer entries for the ranks.
class ProfileWriter {
 public:
  ProfileWriter(StackNumbers& numbers, TickGrid grid, Nanos sample_period);

  void add(Instant time, std::uint32_t stack, const SampleOwner& owner);
  /// For samples of which it is only known that they lie between `begin` and `end`.
  void spread(Instant begin, Instant end, std::uint64_t count, std::uint32_t stack,
              const SampleOwner& owner);

  /// Nothing is added before this time.
  Instant written_until() const { return written_until_; }
  /// The payload with the ticks that have ended by `now`. With `all`, it has everything.
  std::string take(Instant now, bool all);

 private:
  /// So that a short run has every detail.
  static constexpr double most_spare_entries = 100'000;

  using Counts = std::map<std::uint32_t, std::uint64_t>;

  Instant tick_end_after(Instant time) const;
  void adapt_tick(std::size_t entries, Nanos elapsed);
  void thin(Counts& counts);

  StackNumbers& numbers_;
  TickGrid grid_;
  Nanos sample_period_;
  Nanos tick_;
  Instant written_until_ = BootClock::now();
  double spare_entries_ = most_spare_entries;
  std::int64_t least_count_ = 1;  ///< Of samples, in an entry of a tick.
  std::map<std::uint32_t, std::int64_t> unwritten_;
  std::map<Instant, Counts> ticks_;  ///< By the end of the meters' interval.
  std::map<int, std::pair<Counts, Counts>> ranks_;
  Instant ranks_written_ = written_until_;
};

}  // namespace jobwatt::measure::profiler
