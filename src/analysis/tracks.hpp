#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/track.hpp"
#include "recording/header.hpp"

namespace jobwatt::analysis {

inline bool is_same_device(const recording::Device& a, const recording::Device& b) {
  return a.name == b.name && a.source == b.source;
}

/// A track's place in `Tracks`, which never changes.
using TrackIndex = std::size_t;

/// The devices of a recording, and a track for each of its series.
class Tracks {
 public:
  void describe(const recording::Description& description);
  /// Columns of series that were never described are passed over.
  void add(const recording::Block& block);
  /// For a series that is not the recording's, and so has no number in it.
  TrackIndex add_track(const recording::Device& device, const recording::Series& series);
  void add(TrackIndex track, const recording::Block& block) { tracks_[track].add(block, 0, {}); }
  /// Nothing before `time` will be asked for again, and nothing before `settled` may change.
  void forget_before(Instant time, Instant settled);
  void close();

  std::size_t size() const { return tracks_.size(); }
  const Track& operator[](TrackIndex index) const { return tracks_[index]; }
  std::optional<TrackIndex> find(std::string_view source, std::string_view device,
                                 std::string_view quantity) const;
  const std::vector<recording::Device>& devices() const { return devices_; }
  /// The longest of the tracks' delays.
  Nanos delay() const { return delay_; }
  /// The earliest time from which a track may still be revised.
  Instant doubtful_from() const;

 private:
  struct Epoch {
    recording::SeriesId series;
    std::int64_t value = recording::no_reading;
  };

  void add_device(const recording::Device& device);
  TrackIndex track_of(const recording::Series& series);
  void find_restarts(const recording::Block& block);

  std::vector<recording::Device> devices_;
  std::vector<Track> tracks_;
  std::unordered_map<std::string, TrackIndex> by_name_;
  std::vector<TrackIndex> by_id_;
  std::vector<Epoch> epochs_;
  std::vector<std::size_t> restarts_;
  Nanos delay_{};
};

}  // namespace jobwatt::analysis
