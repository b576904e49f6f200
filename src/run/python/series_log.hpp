#pragma once

#include <vector>

#include "analysis/tracks.hpp"
#include "views/report/json_parts.hpp"

namespace jobwatt::run::python {

/// Keeps every reading, beside what analysis makes of it.
class SeriesLog {
 public:
  void describe(const recording::Description& description);
  void add(const recording::Block& block);
  /// No more readings will come.
  void close() { tracks_.close(); }

  /// A row of a block that was added, with counters counted from `origin`.
  Json sample_json(const recording::Block& block, std::size_t tick, Instant origin) const;

  std::size_t size() const { return tracks_.size(); }
  bool has_readings(analysis::TrackIndex index) const { return !readings_[index].times.empty(); }
  /// A series with all its readings, and its metrics over `span`, from whose begin times count.
  Json series_json(analysis::TrackIndex index, analysis::Span span) const;

 private:
  struct Readings {
    std::vector<Instant> times;
    std::vector<std::int64_t> raw;
  };

  /// A gauge's level, or what a counter has gained since `origin`.
  Json value_json(analysis::TrackIndex index, std::size_t reading, Instant origin) const;
  /// A counter's gain per second since the reading before.
  Json rate_json(analysis::TrackIndex index, std::size_t reading) const;
  Json metrics_json(analysis::TrackIndex index, analysis::Span span) const;

  analysis::Tracks tracks_;
  std::map<recording::SeriesId, analysis::TrackIndex> indices_;
  std::vector<Readings> readings_;
};

}  // namespace jobwatt::run::python
