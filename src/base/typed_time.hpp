#pragma once

#include <optional>
#include <string_view>

#include "base/clock.hpp"

namespace jobwatt {

/// A date and time as a program or a spreadsheet writes it.
struct TypedTime {
  /// What its digits say, as if in UTC. In "3/4/2024" they can say two things, and in most
  /// spellings these two are the same. Each is nothing if there is no such day.
  std::optional<WallTime> day_first;
  std::optional<WallTime> month_first;
  std::optional<Nanos> offset;  ///< East of Greenwich, if it names one.
  bool has_clock = false;
};

/// ISO 8601, "2024/03/25 10:00:00.250", "25.03.2024 10:00", "3/25/2024 1:00 PM", "25 Mar 2024", or
/// seconds or milliseconds since 1970. Only the years 1980 to 2099 are taken.
std::optional<TypedTime> parse_typed_time(std::string_view text);

/// "Z", "UTC", "+01:00", "-0530" or "UTC+2".
std::optional<Nanos> parse_utc_offset(std::string_view text);

}  // namespace jobwatt
