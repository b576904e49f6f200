#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "analysis/spans.hpp"
#include "recording/readings.hpp"

namespace jobwatt::analysis {

/// Whether it is a meter's counter of joules or its gauge of watts.
inline bool gives_energy(const recording::Series& series) {
  return series.quantity == recording::quantity::energy ||
         series.quantity == recording::quantity::power;
}

/// What a counter gained, or a gauge's integral over seconds, and how long nothing was known.
struct Integral {
  double value = 0;
  double missing_s = 0;

  Integral& operator+=(const Integral& other) {
    value += other.value;
    missing_s += other.missing_s;
    return *this;
  }
};

/// How far the truth may lie below and above a figure.
struct Margin {
  double below = 0;
  double above = 0;
};

/// The range of a gauge's readings. It is empty until there has been one.
struct ValueRange {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -std::numeric_limits<double>::infinity();

  double spread() const { return std::max(0.0, highest - lowest); }
  void add(const ValueRange& more) {
    lowest = std::min(lowest, more.lowest);
    highest = std::max(highest, more.highest);
  }
};

/// Why parts of a series were thrown away.
struct Faults {
  int resets = 0;
  int impossible = 0;
  int jumps = 0;          ///< Steps ahead that the counter took back.
  double taken_back = 0;  ///< By falls that are no restart, and for which no jump was found.
  Nanos stuck{};
  Nanos unread{};  ///< Between readings too far apart to bridge.
};

/// One series as a curve of its running total: wraps undone, and whatever cannot be trusted left
/// out as a gap. It holds only the readings that have not been forgotten.
class Track {
 public:
  explicit Track(recording::Series series);

  /// `restarts` lists the ticks, ascending, at which the hardware is known to have started anew.
  void add(const recording::Block& block, std::size_t column,
           std::span<const std::size_t> restarts);
  /// No more readings will come.
  void close();
  /// Nothing before `time` will be asked for again, and nothing before `settled` may change.
  void forget_before(Instant time, Instant settled);

  Integral between(Span span) const;
  /// The amount between each edge and the next, in one pass. Edges ascend.
  void slice(std::span<const Instant> edges, std::vector<Integral>& amounts) const;
  /// A gauge's highest reading; minus infinity if it has none in the span.
  double highest(Span span) const;
  /// A gauge's readings in the span, and the nearest on either side of it.
  ValueRange levels_around(Span span) const;
  /// The times of the readings inside the span, thinned so that they are `apart` at the least.
  std::vector<Instant> reading_times(Span span, Nanos apart) const;
  /// What a counter that moves in long steps leaves open about its total at this time.
  Margin margin_at(Instant time) const;

  /// Where the curve begins and ends. What lies between will not change.
  Span known() const { return points_.empty() ? Span{} : Span{first_read_, points_.back().time}; }

  const recording::Series& series() const { return series_; }
  const Faults& faults() const { return faults_; }
  /// How long it may take to learn what happened at some instant.
  Nanos delay() const;
  /// Later readings may still revise an energy counter from this time on, because it waits for a
  /// long step or has jumped. Instant::max() if nothing is in doubt.
  Instant doubtful_from() const;

 private:
  /// The curve is straight between points.
  struct Point {
    Instant time;
    Integral sum;
    double level = 0;  ///< A gauge's reading, or the size of the long step that ends here.
  };
  /// A change in an energy counter.
  struct Step {
    Instant time;
    double gain = 0;
    Nanos interval{};  ///< Since the step before.
    Nanos still{};     ///< For this long it was seen not to move.
  };
  /// How an energy counter has moved of late.
  enum class CounterMotion {
    none,    ///< Not at all.
    once,    ///< One step, which cannot tell a slow counter from one that was stuck.
    steady,  ///< With nearly every reading.
    slow,    ///< In steps that are many readings apart.
  };

  struct Readings;

  std::size_t add_plain_counts(const Readings& readings, std::size_t tick);
  void add_counts(const Readings& readings, std::size_t tick,
                  std::span<const std::size_t> restarts);
  void add_doubtful_count(Instant time, std::int64_t raw, bool restarted);
  void add_level(Instant time, std::int64_t raw);
  void add_step(const Step& step);
  void shorten_first_step(Nanos usual_interval);
  void revise_as_stuck(double rate);
  void note_impossible_step(Instant time, double change, double reading);
  bool undo_jump(Instant time, double fall);
  std::vector<std::size_t> find_jump(double fall, double fall_s) const;
  bool recovers_from_fall(Instant time, double gain) const;
  bool is_possible(double gain, Nanos interval) const;
  bool catches_up(double gain, Nanos still, Nanos interval) const;
  void extend(Instant time, double gain, double level = 0);
  void skip_to(Instant time, double level = 0);
  std::size_t first_point_after(Instant time) const;
  double gain_at(std::size_t point) const;
  double seconds_at(std::size_t point) const;
  double known_s() const;
  Integral sum_at(Instant time, std::size_t next_point) const;

  recording::Series series_;
  bool is_energy_;
  Nanos stuck_after_;
  Nanos slow_after_;
  Nanos slack_;
  Nanos longest_bridge_;
  std::vector<Point> points_;
  Instant first_read_;
  Instant last_read_ = Instant::min();
  std::int64_t last_raw_ = recording::no_reading;
  Faults faults_;
  CounterMotion motion_ = CounterMotion::none;
  Step last_step_;  ///< Not kept up while the motion is steady.
  Nanos longest_step_{};
  Step last_fall_;  ///< A step back that the counter may yet make up for; its gain is positive.
  double last_taken_back_ = 0;
  Instant settled_ = Instant::min();
};

}  // namespace jobwatt::analysis
