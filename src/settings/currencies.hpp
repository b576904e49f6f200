#pragma once

#include <string>
#include <string_view>

namespace jobwatt {

/// "EUR" for "€" and "eur", so that costs in one currency can be compared and added. A spelling
/// that is unknown, or that several currencies share as they do "$", stays as it is.
std::string currency_code(std::string_view spelling);

}  // namespace jobwatt
