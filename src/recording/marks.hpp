#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "recording/warning_codes.hpp"

// What a job says of itself: regions and counters. The fields of these structs, in their order, are
// the layout of a marks frame, so new ones can only go at the end of `Marks`.

namespace jobwatt::recording {

/// A region as reached through those around it. Path 0 is outside every region.
struct PathName {
  std::uint32_t parent = 0;  ///< A lower number.
  std::string region;
};

enum class CounterType : std::uint8_t { int32, int64, float32, float64 };

/// "int32", "int64", "float" or "double".
std::string_view to_string(CounterType type);

struct CounterName {
  std::string name;
  CounterType type = CounterType::float64;
};

struct MarkedProcess {
  int pid = 0;
  std::string execution;  ///< The key of the wrapper's execution that it runs under.
  std::optional<int> rank;
  /// The GPUs that it chose for itself. Without this it has those of its execution.
  std::optional<std::vector<std::string>> gpus;
};

/// What a process added to a path in one tick, over all its threads.
struct PathUse {
  std::uint32_t path = 0;
  std::uint64_t calls = 0;
  Nanos own{};  ///< Negative where it corrects the tick before.
};

/// What one thread has made of a counter so far.
struct CounterValue {
  std::uint32_t thread = 0;
  std::uint32_t counter = 0;
  std::int64_t whole = 0;  ///< What was added is this plus `real`.
  double real = 0;
  std::uint64_t sets = 0;
  double sum = 0;  ///< Of the values that were set, as are the rest.
  double maximum = 0;
  double last = 0;
  Instant last_at;
};

/// From here on a thread is in `path`, because a region began or ended.
struct RegionEdge {
  Nanos gap{};  ///< Since the edge before; for the first, since the tick's begin.
  std::uint32_t path = 0;
  bool begins = false;
};

struct RegionEvents {
  std::uint32_t thread = 0;
  std::uint64_t thinned = 0;  ///< Edges that were left out since the thread's last recorded one.
  std::vector<RegionEdge> edges;
};

struct ProcessMarks {
  std::uint32_t process = 0;
  bool ended = false;
  Nanos busiest{};  ///< The most time that any one thread spent in regions.
  /// Bit i: no thread was in a region in the middle of the i-th 64th of the tick.
  std::uint64_t unmarked_moments = 0;
  std::uint64_t edges = 0;  ///< How many there were, whether or not `timelines` has them.
  std::vector<PathUse> uses;
  std::vector<CounterValue> counters;  ///< Those that changed.
  std::vector<RegionEvents> timelines;
};

struct MarkTick {
  Instant begin;
  Instant end;
  std::vector<ProcessMarks> processes;
};

/// A mistake in the job's markers, or a limit that they reached.
struct MarkProblem {
  std::string code;
  std::string message;
  std::uint64_t count = 0;  ///< New cases; 0 if they are not counted.
};

/// Some ticks of one source, with every name that they use. Numbers belong to the source, and keep
/// their meaning from frame to frame. A counter without values is one that was not selected.
struct Marks {
  std::string source;
  std::map<std::uint32_t, PathName> paths;
  std::map<std::uint32_t, CounterName> counters;
  std::map<std::uint32_t, MarkedProcess> processes;
  std::vector<MarkTick> ticks;
  std::vector<MarkProblem> problems;

  bool empty() const { return ticks.empty() && problems.empty() && counters.empty(); }
  void append(Marks later);
  /// Adds to the count of a problem of the same code, if there is one.
  void note(const MarkProblem& problem);
};

/// The most paths, and the most counters, that one node keeps apart.
inline constexpr std::size_t max_names_per_node = 32768;
MarkProblem too_many_names();

std::string encode_marks(const Marks& marks);
/// Nothing if malformed, or if it uses a number that it does not describe.
std::optional<Marks> decode_marks(std::string_view payload);

}  // namespace jobwatt::recording
