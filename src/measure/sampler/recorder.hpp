#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "measure/sampler/wake_signal.hpp"
#include "recording/events.hpp"
#include "recording/header.hpp"
#include "recording/marks.hpp"
#include "recording/readings.hpp"

namespace jobwatt::measure {

/// Marks on their way to storage: gathered into frames of a size that readers accept, and bounded
/// while storage stalls.
class MarkQueue {
 public:
  void add(recording::Marks marks);
  std::vector<recording::Marks> take();

 private:
  std::vector<recording::Marks> frames_;
  std::size_t last_frame_bytes_ = 0;
  std::size_t bytes_ = 0;
};

/// Collects what the sampler's threads produce for the one that writes. No call here waits for
/// storage, and what waits for it is bounded.
class Recorder {
 public:
  /// Series that are read together.
  enum class Group : std::size_t {};

  /// Everything that was added since the last batch.
  struct Batch {
    recording::Description description;
    std::vector<recording::Event> events;
    std::vector<recording::Block> blocks;
    std::vector<recording::Marks> marks;  ///< Each makes a frame.
    std::vector<std::string> profiles;    ///< Each is the payload of a frame.
    bool last = false;
  };

  Group new_group();
  /// The group's rows have one more value for each of `series` from now on.
  void describe(Group group, std::span<const recording::Device> devices,
                std::span<const recording::Series> series);
  void add(Group group, Instant time, std::span<const std::int64_t> row);
  void add(recording::Marks marks);
  void add_profile(std::string payload);
  void note(recording::Event event);
  /// Makes the writer take the next batch now, before it is due.
  void flush_now();
  void close(const recording::Closed& closed);

  /// For the writer: waits until `due`, then swaps the contents with `batch`, reusing its memory.
  void take(Deadline due, Batch& batch);

 private:
  void note_overflow();

  std::mutex mutex_;
  WakeSignal urgent_;
  Batch pending_;  ///< With one block for each group.
  std::vector<recording::Block> older_blocks_;
  std::uint32_t next_series_ = 0;
  std::size_t cells_ = 0;
  std::size_t profile_bytes_ = 0;
  MarkQueue marks_;
  bool overflowed_ = false;
};

}  // namespace jobwatt::measure
