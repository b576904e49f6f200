#include "markers/shm/tick_clock.hpp"

#include <limits>

namespace jobwatt::markers {

/// Takes the quickest of a few tries, since an interrupt between the two clocks would spoil the
/// rate.
TickClock::Moment TickClock::now() {
  Moment best{};
  Ticks tightest = std::numeric_limits<Ticks>::max();
  for (int attempt = 0; attempt < 3; ++attempt) {
    const Ticks before = cycles();
    const Ticks ns = monotonic_ns();
    const Ticks width = cycles() - before;
    if (width >= tightest) continue;
    tightest = width;
    best = {ns, before + width / 2};
  }
  return best;
}

void TickClock::advance() {
  from_ = to_;
  to_ = now();
}

TickSpan TickClock::span(TickSource source) const {
  if (source == TickSource::monotonic_ns) return {from_.ns, to_.ns, origin_.ns, 1};
  const bool known = to_.cycles > origin_.cycles && to_.ns > origin_.ns;
  const double rate = known ? static_cast<double>(to_.ns - origin_.ns) /
                                  static_cast<double>(to_.cycles - origin_.cycles)
                            : 1;
  return {from_.cycles, to_.cycles, origin_.cycles, rate};
}

}  // namespace jobwatt::markers
