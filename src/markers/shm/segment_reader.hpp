#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "markers/shm/layout.hpp"

namespace jobwatt::markers {

/// The stretch of time between two reads, on the clock that a segment uses.
struct TickSpan {
  Ticks from = 0;
  Ticks to = 0;
  Ticks origin = 0;  ///< Nothing was marked before this.
  double ns_per_tick = 1;
};

struct NewPath {
  std::uint32_t parent;
  std::string region;
};

struct NewCounter {
  std::string name;
  std::uint16_t type;
};

struct PathChange {
  std::uint32_t path;
  std::uint64_t calls;
  /// Negative where the last read took a region for open that had just ended.
  std::int64_t ns;
};

struct CounterState {
  std::uint32_t cell = 0;
  std::int64_t whole = 0;
  double real = 0;
  std::uint64_t sets = 0;
  double sum = 0;
  double maximum = 0;
  double last = 0;
  std::int64_t last_age_ns = 0;  ///< How long before the span's end it was set.
};

struct PathEvent {
  std::int64_t ns;  ///< After the span's start.
  std::uint32_t path;
  bool begins;
};

/// What one thread did in a span. Paths and cells are numbered per thread, in the order in which
/// they are announced here: paths from 1, cells from 0.
struct ThreadReading {
  std::uint32_t thread = 0;
  std::vector<NewPath> new_paths;
  std::vector<NewCounter> new_counters;
  std::vector<PathChange> changes;
  std::vector<CounterState> counters;  ///< Those that changed, with their running totals.
  std::uint64_t lost_events = 0;       ///< Overwritten; they came before `events`.
  std::vector<PathEvent> events;
  std::int64_t marked_ns = 0;
  /// Bit i: a region was open in the middle of the i-th 64th of the span.
  std::uint64_t marked_moments = 0;
};

struct ProblemReading {
  Problem problem;
  std::uint64_t count;  ///< New cases.
  std::string name;
};

struct SegmentReading {
  std::vector<ThreadReading> threads;  ///< Those with any news.
  std::vector<ProblemReading> problems;
};

/// Follows memory that the job may overwrite at any moment. It reads each word once, checks it
/// before use, and never loops on one.
class SegmentReader {
 public:
  explicit SegmentReader(const Segment& segment);

  TickSource clock() const { return clock_; }

  /// For memory that an earlier sampler has read: the first reading gives only names, and later
  /// ones count from there.
  void skip_the_past() { is_resumed_ = skips_next_ = true; }

  /// Nothing if the memory holds what no writer would; it is then of no further use.
  std::optional<SegmentReading> read(TickSpan span);

 private:
  struct PathState {
    std::int64_t ticks = 0;
    std::uint64_t calls = 0;
  };
  struct ThreadState {
    std::vector<PathState> paths{1};
    std::vector<CounterState> counters;
    std::vector<CounterState> skipped;  ///< The counters' totals that are not to be given.
    std::uint64_t events = 0;
    bool in_region = false;
  };

  void read_thread(const ThreadSlot& slot, ThreadState& state, const TickSpan& span,
                   ThreadReading& reading) const;
  void read_paths(const ThreadSlot& slot, ThreadState& state, const TickSpan& span, Ticks until,
                  ThreadReading& reading) const;
  void read_counters(const ThreadSlot& slot, ThreadState& state, const TickSpan& span,
                     ThreadReading& reading) const;
  void leave_out_the_past(ThreadState& state, ThreadReading& reading) const;
  void read_problems(SegmentReading& reading);

  const Segment* segment_;
  TickSource clock_;
  std::vector<ThreadState> threads_;
  std::array<std::uint64_t, problem_kinds> problems_{};
  bool is_resumed_ = false;
  bool skips_next_ = false;
};

}  // namespace jobwatt::markers
