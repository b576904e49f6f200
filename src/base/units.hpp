#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/clock.hpp"

namespace jobwatt {

inline constexpr double joules_per_kwh = 3.6e6;

/// A number with us, ms, s, min or h. A bare number is refused: people disagree on its unit.
std::optional<Nanos> parse_duration(std::string_view text);

/// The exact inverse of parse_duration: "100ms".
std::string format_duration(Nanos span);

// For people, to three significant digits. What no prefix or unit can shorten gets an exponent.

std::string format_number(double value);                     ///< "0.00115", "12.3", "4150"
std::string format_si(double value, std::string_view unit);  ///< "4.15 kJ"
std::string format_bytes(double bytes);                      ///< "1.50 MiB"
std::string format_seconds(double seconds);  ///< "30.0 ns", "2 h 05 min", "4 d 04 h"

}  // namespace jobwatt
