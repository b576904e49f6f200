#pragma once

#include "base/clock.hpp"

namespace jobwatt::run {

/// Tells a terminal how far a series of rounds has come. The job writes there too, so this prints
/// whole lines, only between rounds, and few of them.
class RoundProgress {
 public:
  RoundProgress(int rounds, bool wanted) : rounds_(rounds), wanted_(wanted) {}

  void finish_round();

 private:
  int rounds_;
  bool wanted_;
  int done_ = 0;
  int told_ = 0;
  Instant began_ = BootClock::now();
  Deadline next_ = after(2s);
};

}  // namespace jobwatt::run
