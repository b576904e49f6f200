#pragma once

#include <algorithm>

#include "base/clock.hpp"

namespace jobwatt::measure {

/// Limits optional work to a fraction of one CPU. What is not used is saved, up to an allowance,
/// and work that overdraws it is paid for by waiting longer.
class CpuBudget {
 public:
  CpuBudget(Nanos allowance, double cpu_fraction)
      : allowance_(allowance), cpu_fraction_(cpu_fraction), repaid_at_(BootClock::now()) {}

  bool has_credit() const { return (repaid_at_ - BootClock::now()) * cpu_fraction_ < allowance_; }

  void spend(Nanos cpu_time) {
    repaid_at_ =
        std::max(repaid_at_, BootClock::now()) + from_seconds(to_seconds(cpu_time) / cpu_fraction_);
  }

 private:
  Nanos allowance_;
  double cpu_fraction_;
  Instant repaid_at_;
};

}  // namespace jobwatt::measure
