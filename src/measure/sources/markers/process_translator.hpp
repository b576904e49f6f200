#pragma once

#include <map>
#include <vector>

#include "markers/shm/segment_reader.hpp"
#include "measure/sources/markers/node_names.hpp"
#include "recording/marks.hpp"

namespace jobwatt::measure {

/// Turns what is read from one process's memory into its part of a tick.
class ProcessTranslator {
 public:
  /// The process's outermost regions lie inside the node's path `root`.
  explicit ProcessTranslator(std::uint32_t root = 0) : root_(root) {}

  /// Its timelines are whole, and its counters are held back until `release_counters`.
  recording::ProcessMarks translate(const markers::SegmentReading& reading, Instant tick_end,
                                    NodeNames& names, recording::Marks& marks);

  std::size_t held_counters() const { return held_.size(); }
  /// The latest value of each that has changed.
  std::vector<recording::CounterValue> release_counters();

  /// Empties a timeline. Its thread's next one says how much is missing.
  void thin(recording::RegionEvents& timeline);

 private:
  struct Thread {
    std::vector<std::uint32_t> paths{0};  ///< The node's numbers for its own.
    std::vector<std::uint32_t> counters;
    std::uint64_t thinned = 0;
  };

  static recording::RegionEvents timeline_of(const markers::ThreadReading& reading, Thread& thread);

  std::uint32_t root_;
  std::map<std::uint32_t, Thread> threads_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, recording::CounterValue> held_;
};

}  // namespace jobwatt::measure
