#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/energy.hpp"
#include "analysis/tracks.hpp"

namespace jobwatt::analysis {

/// A time for which a power gauge kept exactly one value, although the load changed.
struct Freeze {
  double seconds = 0;
  double change_watts = 0;
};

/// The time in which a meter showed clearly less than it must have.
struct Shortfall {
  double seconds = 0;
  double shown_joules = 0;
  double least_joules = 0;
  bool is_below_parts = false;  ///< Otherwise it was below the least that such hardware draws.

  void add(const Shortfall& more);
};

struct RoundSums {
  Integral not_yet_counted;  ///< Without what an overlapping recording has counted already.
  double by_cpu_share = 0;   ///< The sum, over the intervals, of the job's part of each.
  double highest = -std::numeric_limits<double>::infinity();  ///< Of a gauge that is no meter.
};

/// What one series came to over the measured time.
struct SeriesSums {
  Integral whole;
  std::vector<RoundSums> rounds;
  // Only of meters:
  /// The uncertainty at the start and the end, from a counter that is updated rarely.
  Margin steps;
  double taken_back = 0;  ///< By falls of a counter that could not be matched with a jump.
  ValueRange levels;      ///< Of a gauge.
  Freeze freeze;          ///< Of a gauge.
  Shortfall shortfall;

  RoundSums in_round(std::size_t round) const {
    return round < rounds.size() ? rounds[round] : RoundSums{};
  }
  /// Over all rounds.
  Integral not_yet_counted() const;
  double by_cpu_share() const;
};

enum class MeterStatus {
  valid,
  unread,       ///< Never two good readings.
  always_zero,  ///< It shows no energy at all, which running hardware cannot do.
  too_short,    ///< The job ended within one of its updates.
  too_coarse,   ///< A counter that made no whole step during the job.
  too_slow,     ///< A gauge that averages over more time than the job took.
  too_low,      ///< It shows less than such hardware can draw.
  too_high,     ///< It shows more than any node draws.
  frozen,       ///< A gauge that kept its value while the load changed.
  disagrees,    ///< A counter that the device's own power readings contradict.
  below_parts,  ///< It shows less than the meters inside it.
};

/// The outcome of the plausibility check for one series.
struct CheckResult {
  MeterStatus status = MeterStatus::unread;
  double watts = 0;           ///< What it showed.
  double expected_watts = 0;  ///< What that was compared with, if it failed.
  double seconds = 0;         ///< If it failed for a part of the time, both are means over that.
};

/// A device that gives energy, through the better of its counter and its power gauge.
struct Meter {
  const recording::Device* device = nullptr;
  TrackIndex track = 0;
  const recording::Series* series = nullptr;
  const SeriesSums* sums = nullptr;
  bool claimed = false;         ///< A GPU that the job may use.
  bool may_stand_by = false;    ///< One of several power supplies, of which any may draw nothing.
  bool is_in_estimate = false;  ///< Memory, where the estimate is calibrated for the whole node.
  CheckResult verdict;
  Margin margin;  ///< In joules, from its steps and its window.
  /// Of the device's counter, if its gauge is used because the counter failed.
  std::optional<CheckResult> failed_counter;
  /// If it was too low for a lesser part of the time, which then counts as missing.
  std::optional<CheckResult> partial_failure;

  double missing_s() const {
    return sums->whole.missing_s + (partial_failure ? partial_failure->seconds : 0);
  }
  bool is_valid() const { return verdict.status == MeterStatus::valid; }
  /// An APU is a GPU too.
  bool is_gpu() const;
  Coverage coverage() const;
  /// `amount` as joules of this meter, with its part of the margin; unavailable unless it is valid.
  Energy energy(const Integral& amount) const;
};

/// Sources divide the same hardware in different ways, so only meters of one source are added up.
inline bool is_same_family(const recording::Device& a, const recording::Device& b) {
  return a.kind == b.kind && a.source == b.source;
}

using Meters = std::vector<const Meter*>;

/// Which meters make a node's total, such that each joule is in exactly one of them.
struct MeterSelection {
  Meters counted;
  Meters enclosing;  ///< Those of `counted` that hold GPUs and CPUs alike; empty if there are none.
  Meters cpus;
  Meters drams;
  Meters modules;
  Meters own_gpus;
  Meters gpus;  ///< Every readable GPU, the job's or not.
  Meters gpu_slots;
  bool needs_estimate = false;  ///< Nothing counted covers the CPU.
};

MeterSelection choose_meters(std::span<const Meter> meters, double duration_s);

/// The GPUs inside the enclosing meters, as far as they can be read.
Meters enclosed_gpus(const MeterSelection& selection);

/// The meters that show a total by kind of hardware.
struct Parts {
  Meters cpu;
  Meters dram;
  Meters gpu;
};

Parts parts_of(const MeterSelection& selection);

}  // namespace jobwatt::analysis
