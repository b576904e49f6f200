#pragma once

#include "markers/shm/segment_reader.hpp"

namespace jobwatt::markers {

/// The sampler's view of both tick sources. It learns the rate of the cycle counter as it goes.
class TickClock {
 public:
  /// Starts the next span where the last one ended, and ends it now.
  void advance();
  TickSpan span(TickSource source) const;

 private:
  struct Moment {
    Ticks ns;
    Ticks cycles;
  };
  static Moment now();

  Moment origin_ = now();
  Moment from_ = origin_;
  Moment to_ = origin_;
};

}  // namespace jobwatt::markers
