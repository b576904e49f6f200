#include "settings/currencies.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"

namespace jobwatt {
namespace {

/// In lower case, each with its code of ISO 4217.
constexpr auto currency_spellings =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"€", "EUR"},
                                                                  {"eur", "EUR"},
                                                                  {"euro", "EUR"},
                                                                  {"euros", "EUR"},
                                                                  {"£", "GBP"},
                                                                  {"us$", "USD"},
                                                                  {"r$", "BRL"},
                                                                  {"₹", "INR"},
                                                                  {"zł", "PLN"},
                                                                  {"kč", "CZK"},
                                                                  {"₺", "TRY"},
                                                                  {"₪", "ILS"},
                                                                  {"₴", "UAH"}});

}  // namespace

std::string currency_code(std::string_view spelling) {
  std::string text(trim(spelling));
  const std::string lower = lower_case(text);
  for (const auto& [known, code] : currency_spellings) {
    if (lower == known) return std::string(code);
  }
  // Mixed case can mean another unit: GBp is pence.
  const auto is_small_letter = [](char c) { return c >= 'a' && c <= 'z'; };
  if (text.size() == 3 && std::ranges::all_of(text, is_small_letter)) {
    for (char& c : text) c = static_cast<char>(c - 'a' + 'A');
  }
  return text;
}

}  // namespace jobwatt
