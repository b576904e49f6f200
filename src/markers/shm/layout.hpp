#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "markers/shm/ticks.hpp"

// The memory that a marked process shares with the sampler. It starts out as zeros, and only the
// pages in use exist. Every figure is one word that is right by itself, so the reader needs no
// lock and no retry however fast the job writes.

namespace jobwatt::markers {

/// "jwmark" and a version, which changes with this layout and with the messages of
/// registration.hpp.
inline constexpr std::uint64_t magic = 0x6a77'6d61'726b'0001;

inline constexpr std::uint32_t max_name_bytes = 255;
inline constexpr std::uint32_t max_regions = 4096;   ///< Names, per process.
inline constexpr std::uint32_t max_counters = 1024;  ///< Names, per process.
inline constexpr std::uint32_t max_threads = 1024;   ///< At one time, per process.
inline constexpr std::uint32_t max_depth = 65535;
inline constexpr std::uint32_t max_nestings = 4096;  ///< Paths of two or more regions, per thread.
inline constexpr std::uint32_t max_paths = 1 + max_regions + max_nestings;
inline constexpr std::uint32_t ring_events = 2048;

/// Names are numbered from 1 by their place in a hash table that is at most half full.
constexpr std::uint32_t id_bound(std::uint32_t max_names) { return 2 * max_names + 1; }

enum class Problem : std::uint32_t {
  mismatched_end,
  left_open,
  empty_name,
  long_name,
  not_finite,
  too_many_regions,
  too_many_counters,
  too_many_threads,
  too_many_nestings,
  too_deep,
  worker_refused,
};
inline constexpr std::size_t problem_kinds = 11;

/// A word with one writer. Stores are seen in their order; on x86 they are plain moves.
template <class Value>
class Word {
 public:
  Value get() const { return value_.load(std::memory_order_acquire); }
  void set(Value value) { value_.store(value, std::memory_order_release); }
  /// For the writer, which needs no ordering with itself.
  Value own() const { return value_.load(std::memory_order_relaxed); }
  void add(Value amount) { value_.store(own() + amount, std::memory_order_relaxed); }

 private:
  static_assert(std::atomic<Value>::is_always_lock_free);
  std::atomic<Value> value_;
};

struct SharedName {
  Word<std::uint16_t> length;  ///< Written last.
  Word<std::uint16_t> type;    ///< Of a counter: a jobwatt_type.
  std::array<char, max_name_bytes> text;
};

/// A region as reached through the regions around it. Path 0 is "outside every region".
struct PathCell {
  /// Twice the ticks that this path has been the innermost, less `stamp(since)` while it is. So it
  /// is odd exactly while it runs, and adding `stamp(now)` brings it up to date.
  Word<std::uint64_t> time;
  Word<std::uint64_t> calls;
  Word<std::uint32_t> parent;  ///< An earlier cell.
  Word<std::uint32_t> region;
};

constexpr std::uint64_t stamp(Ticks now) { return 2 * now + 1; }

struct CounterCell {
  Word<std::int64_t> whole;  ///< The total is this plus `real`, which takes what would overflow.
  Word<double> real;
  Word<std::uint64_t> sets;
  Word<double> sum;  ///< Of the values that were set, as are the next three.
  Word<double> maximum;
  Word<double> last;
  Word<Ticks> last_at;
  Word<std::uint64_t> counter;
};

/// A change of the innermost path, in one word.
struct RingEvent {
  static constexpr int path_bits = 14;
  static constexpr int tick_shift = path_bits + 1;
  static_assert(max_paths <= 1U << path_bits);

  std::uint64_t bits;

  static RingEvent of(Ticks at, bool begins, std::uint32_t path) {
    return {at << tick_shift | std::uint64_t{begins ? 1U : 0U} << path_bits | path};
  }
  std::uint32_t path() const { return bits & ((1U << path_bits) - 1); }
  bool begins() const { return (bits >> path_bits & 1) != 0; }
  /// The high bits of the time are not kept; they come from a time within some hours of it.
  Ticks at(Ticks near) const {
    const auto ahead =
        static_cast<std::int64_t>((bits >> tick_shift << tick_shift) - (near << tick_shift));
    return near + (ahead >> tick_shift);
  }
};

/// One thread's part. A later thread takes over the slot of one that ended, and counts on.
struct alignas(64) ThreadSlot {
  Word<std::uint64_t> ready;  ///< `magic`, once the rest can be read.
  Word<std::uint32_t> paths_used;
  Word<std::uint32_t> counters_used;
  Word<std::uint64_t> events_written;
  std::array<Word<std::uint64_t>, ring_events> ring;  ///< Only for timelines.
  std::array<CounterCell, max_counters> counters;
  std::array<PathCell, max_paths> paths;
};

struct ProblemCell {
  std::atomic<std::uint64_t> count;
  Word<std::uint32_t> name;  ///< The region or counter of a recent case, if it has one.
};

struct Segment {
  Word<std::uint64_t> ready;  ///< `magic`.
  Word<TickSource> clock;
  std::atomic<std::uint32_t> threads_used;
  Word<Ticks> exited_at;  ///< Stays 0 if the process is killed.
  std::array<ProblemCell, problem_kinds> problems;
  std::array<SharedName, id_bound(max_regions)> region_names;
  std::array<SharedName, id_bound(max_counters)> counter_names;
  std::array<ThreadSlot, max_threads> threads;

  void report(Problem problem, std::uint32_t name = 0) {
    ProblemCell& cell = problems[static_cast<std::size_t>(problem)];
    cell.name.set(name);
    cell.count.fetch_add(1, std::memory_order_release);
  }
};

}  // namespace jobwatt::markers
