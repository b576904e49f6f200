#pragma once

#include <optional>

#include "analysis/track.hpp"

namespace jobwatt::analysis {

/// A time for which a power gauge kept exactly one value, although the load changed.
struct Freeze {
  double seconds = 0;
  double change_watts = 0;
};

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

/// The time in which a meter showed clearly less than it must have.
struct Shortfall {
  double seconds = 0;
  double shown_joules = 0;
  double least_joules = 0;
  bool is_below_parts = false;  ///< Otherwise it was below the least that such hardware draws.

  void add(const Shortfall& more);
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
