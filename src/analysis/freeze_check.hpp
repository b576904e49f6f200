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

}  // namespace jobwatt::analysis
