#pragma once

#include <optional>
#include <span>

#include "analysis/meters.hpp"

// A meter is believed only while it agrees with physics and with the other meters. The same checks
// hold for every source: they know kinds of hardware, and no devices.

namespace jobwatt::analysis {

/// The time that a node was measured for, which the checks need to judge its meters.
struct MeasuredTime {
  double seconds = 0;
  std::size_t rounds = 1;
  std::size_t spans = 1;  ///< Each begins and ends somewhere within a meter's step.
  double busy_cpus = 0;   ///< The node's mean.

  double round_s() const { return seconds / static_cast<double>(std::max<std::size_t>(rounds, 1)); }
};

/// Less than any such hardware draws while it is on. It is meant to catch a wrong unit.
double least_watts(recording::DeviceKind kind);

/// Whether a series gave anything to go on: `too_short`, `unread`, `always_zero` or `valid`.
MeterStatus basic_status(const recording::Series& series, const SeriesSums& sums,
                         const MeasuredTime& time);

/// A device's energy counter and power gauge, not yet checked. It has at least one of them.
struct DeviceSeries {
  std::optional<Meter> counter;
  std::optional<Meter> gauge;
};

/// Checks every series alone, against the device's other one, and against the meters inside the
/// device. Returns the better series of each device, with its verdict and margin.
std::vector<Meter> check_meters(std::span<const DeviceSeries> devices, const MeasuredTime& time);

/// The meters that have been found valid and lie inside a meter of the node or of a module.
Meters meters_inside(const recording::Device& whole, const MeterSelection& selection);

/// Finds a gauge's longest freeze. A steady value alone is none, since many meters show whole
/// watts.
class FreezeCheck {
 public:
  /// One interval, with the joules of the gauge and of what shows the load on the same hardware.
  void add(const Integral& gauge, const Integral& load, double seconds);
  const Freeze& longest() const { return longest_; }

 private:
  // Since the gauge last changed.
  double watts_ = 0;
  double seconds_ = 0;
  std::optional<double> last_load_watts_;
  ValueRange load_;

  Freeze longest_;
};

/// Finds a meter that fails for a part of the job, which its mean over the whole job would hide.
class ShortfallCheck {
 public:
  /// One interval. A shortfall counts only if it lasts longer than the meter can lag.
  void add(const recording::Series& series, const Integral& shown, double least_watts,
           double parts_joules, double seconds);
  const Shortfall& total() const { return total_; }

 private:
  double lasted_s_ = 0;
  Shortfall pending_;
  Shortfall total_;
};

}  // namespace jobwatt::analysis
