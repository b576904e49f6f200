#pragma once

#include <optional>
#include <string>
#include <vector>

#include "recording/events.hpp"
#include "recording/header.hpp"
#include "recording/marks.hpp"

namespace jobwatt::formats {

/// An imported recording is timed by the wall clock, since it has no other.
inline Instant imported_instant(WallTime time) { return Instant(time.time_since_epoch()); }

struct Reading {
  Instant time;
  std::optional<double> value;  ///< In the series' unit; a counter's running total.
};

/// Makes one node's recording from another tool's data, given in any order.
class RecordingBuilder {
 public:
  /// It fills in the version, and by default turns the estimate off. The setting `period`, if the
  /// header has it, becomes the step of timelines.
  explicit RecordingBuilder(recording::Header header);

  /// `series` takes its source and device from `device`, and without a period the longest time
  /// between readings. Values are rounded to its scale. Times ascend.
  void add_series(const recording::Device& device, recording::Series series,
                  const std::vector<Reading>& readings);
  /// The node counts as measured during its executions.
  void add_event(recording::Event event) { events_.push_back(std::move(event)); }
  void add_marks(const recording::Marks& marks);

  const recording::Header& header() const { return *description_.header; }
  /// The same data gives the same bytes.
  std::string bytes() const;

 private:
  struct RawReading {
    Instant time;
    recording::SeriesId series;
    std::int64_t raw;
  };

  recording::Description description_;
  std::vector<recording::Event> events_;
  std::string mark_frames_;
  std::vector<RawReading> readings_;
};

}  // namespace jobwatt::formats
