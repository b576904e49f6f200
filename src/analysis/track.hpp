#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/spans.hpp"
#include "record/readings.hpp"

namespace jobwatt {

/// What a counter gained, or a gauge's integral over seconds, and how long nothing was known.
struct Amount {
  double value = 0;
  double missing_s = 0;

  Amount& operator+=(const Amount& other) {
    value += other.value;
    missing_s += other.missing_s;
    return *this;
  }
};

/// Why parts of a series were thrown away.
struct Faults {
  int resets = 0;
  int impossible = 0;
  Nanos stuck{};
  Nanos unread{};  ///< Between readings too far apart to bridge.
};

/// One series as a curve of its running total: wraps undone, and whatever cannot be trusted left
/// out as a gap. It holds only the readings that have not been forgotten.
class Track {
 public:
  explicit Track(Series series);

  /// `restarts` lists the ticks, ascending, at which the hardware is known to have started anew.
  void add(const Block& block, std::size_t column, std::span<const std::size_t> restarts);
  /// No more readings will come.
  void close();
  /// Nothing before `time` will be asked for again.
  void forget_before(Instant time);

  Amount between(Span span) const;
  /// The amount between each edge and the next, in one pass. Edges ascend.
  void slice(std::span<const Instant> edges, std::vector<Amount>& amounts) const;
  /// A gauge's highest reading; minus infinity if it has none in the span.
  double highest(Span span) const;

  /// Where the curve begins and ends. What lies between will not change.
  Span known() const { return points_.empty() ? Span{} : Span{first_read_, points_.back().time}; }

  const Series& series() const { return series_; }
  const Faults& faults() const { return faults_; }
  /// How long it may take to learn what happened at some instant.
  Nanos delay() const;

 private:
  /// The curve is straight between points.
  struct Point {
    Instant time;
    Amount sum;
    double level = 0;
  };

  struct Readings;

  std::size_t add_plain_counts(const Readings& readings, std::size_t tick);
  void add_counts(const Readings& readings, std::size_t tick,
                  std::span<const std::size_t> restarts);
  void add_doubtful_count(Instant time, std::int64_t raw, bool restarted);
  void add_level(Instant time, std::int64_t raw);
  bool is_possible(double gain, Nanos interval) const;
  bool catches_up(double gain, Nanos still, Nanos interval) const;
  void extend(Instant time, double gain, double level = 0);
  void skip_to(Instant time, double level = 0);
  std::size_t first_point_after(Instant time) const;
  Amount sum_at(Instant time, std::size_t next_point) const;

  Series series_;
  bool is_energy_;
  Nanos stuck_after_;
  Nanos slack_;
  Nanos longest_bridge_;
  std::vector<Point> points_;
  Instant first_read_;
  Instant last_read_ = Instant::min();
  std::int64_t last_raw_ = no_reading;
  Faults faults_;
};

}  // namespace jobwatt
