#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace jobwatt {

/// The yearly life-cycle emissions of the electricity that a country generates.
struct Country {
  std::string_view code;  ///< Of two letters.
  std::string_view name;
  int year = 0;
  double g_per_kwh = 0;
};

inline constexpr std::string_view country_credit = "Ember and Our World in Data";

/// By its ISO code of two or three letters, or by a name, in any letter case.
std::optional<Country> find_country(std::string_view text);

/// The name of which it may be a misspelling; empty if there is none.
std::string nearest_country(std::string_view text);

}  // namespace jobwatt
