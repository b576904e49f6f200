#include "settings/countries.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace jobwatt {
namespace {

constexpr std::string_view country_table =
#include "countries.tsv.inc"
    ;
constexpr std::size_t first_name_column = 4;

std::vector<std::vector<std::string_view>> country_rows() {
  std::vector<std::vector<std::string_view>> rows;
  std::string_view rest = country_table;
  for (take_line(rest); !rest.empty();) rows.push_back(split(take_line(rest), '\t'));
  return rows;
}

}  // namespace

std::optional<Country> find_country(std::string_view text) {
  std::string wanted = lower_case(trim(text));
  if (wanted == "uk" || wanted == "great britain") wanted = "gb";
  for (const std::vector<std::string_view>& cells : country_rows()) {
    const auto is_wanted = [&](std::string_view cell) { return lower_case(cell) == wanted; };
    if (!is_wanted(cells[0]) && !is_wanted(cells[1]) &&
        std::none_of(cells.begin() + first_name_column, cells.end(), is_wanted)) {
      continue;
    }
    return Country{cells[0], cells[first_name_column], parse_integer<int>(cells[2]).value_or(0),
                   parse_real(cells[3]).value_or(0)};
  }
  return std::nullopt;
}

std::string nearest_country(std::string_view text) {
  const auto distance = [&](const std::vector<std::string_view>& cells) {
    return edit_distance(lower_case(text.substr(0, 100)), lower_case(cells[first_name_column]));
  };
  const std::vector<std::string_view> best = std::ranges::min(country_rows(), {}, distance);
  return std::string(4 * distance(best) < text.size() ? best[first_name_column] : "");
}

}  // namespace jobwatt
