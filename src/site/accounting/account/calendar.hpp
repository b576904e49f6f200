#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace jobwatt::site {

/// In seconds since 1970; `end` is the first that is outside.
struct Period {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// ISO 8601 from a year ("2026") down to a second ("2026-03-05T10:00:00.4+01:00"), as all the time
/// that it names. Without an offset it is UTC.
std::optional<Period> parse_period(std::string_view text);

/// RUR's "2024-03-05T10:00:00CET". Such names are ambiguous, so apart from UTC's it has to be one
/// that the local time zone had at that time.
std::optional<std::int64_t> parse_zoned_time(std::string_view text);

}  // namespace jobwatt::site
