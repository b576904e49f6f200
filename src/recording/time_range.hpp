#pragma once

#include "base/clock.hpp"

// What a clock of a recording can show. An imported one counts from 1970, so the range ends in
// 2100. Twice its width still fits in 64 bits, which analysis relies on.

namespace jobwatt::recording {

inline constexpr Nanos earliest_time = -std::chrono::years(1);
inline constexpr Nanos latest_time = std::chrono::years(130);

constexpr bool is_possible_time(Nanos since_zero) {
  return since_zero >= earliest_time && since_zero <= latest_time;
}

}  // namespace jobwatt::recording
