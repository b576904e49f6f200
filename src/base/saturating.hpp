#pragma once

#include <cmath>
#include <cstdint>

// For counts from a file, which may be any number.

namespace jobwatt {

constexpr std::int64_t saturating_sum(std::int64_t left, std::int64_t right) {
  std::int64_t sum = 0;
  if (!__builtin_add_overflow(left, right, &sum)) return sum;
  return right < 0 ? INT64_MIN : INT64_MAX;
}

constexpr void saturating_add(std::int64_t& total, std::int64_t more) {
  total = saturating_sum(total, more);
}

/// Rounds to the nearest possible count: 0 for a negative number or NaN.
inline std::int64_t saturating_count(double value) {
  if (value >= 0x1p63) return INT64_MAX;
  return value > 0 ? std::llround(value) : 0;
}

}  // namespace jobwatt
