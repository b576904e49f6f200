#pragma once

#include <algorithm>

#include "base/clock.hpp"

namespace jobwatt::measure {

/// Limits optional work to a part of one CPU. What is not used is saved, up to an allowance, and
/// work that overdraws it is paid for by waiting longer.
class CpuBudget {
 public:
  CpuBudget(Nanos allowance, double part_of_a_cpu)
      : allowance_(allowance), part_(part_of_a_cpu), repaid_at_(BootClock::now()) {}

  bool has_credit() const { return (repaid_at_ - BootClock::now()) * part_ < allowance_; }

  void spend(Nanos cpu_time) {
    repaid_at_ =
        std::max(repaid_at_, BootClock::now()) + from_seconds(to_seconds(cpu_time) / part_);
  }

 private:
  Nanos allowance_;
  double part_;
  Instant repaid_at_;
};

}  // namespace jobwatt::measure
