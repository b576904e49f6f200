#include "formats/common/typed_number.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "formats/common/csv_cursor.hpp"

namespace jobwatt::formats {
namespace {

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

bool take_one_of(std::string_view& text, std::initializer_list<std::string_view> marks) {
  return std::ranges::any_of(marks, [&](std::string_view mark) {
    if (!text.starts_with(mark)) return false;
    text.remove_prefix(mark.size());
    return true;
  });
}

std::optional<std::string> plain_spelling(std::string_view cell, std::string_view decimal_mark,
                                          std::string_view thousands_mark) {
  std::string plain = take_one_of(cell, {"-", "\u2212"}) ? "-" : "";
  const std::string_view lead = take_digits(cell);
  plain += lead;
  while (take_one_of(cell, {thousands_mark, " ", "'", "\u00A0", "\u202F", "\u2019"})) {
    const std::string_view group = take_digits(cell);
    if (group.size() != 3 || lead.empty() || lead.size() > 3 || lead[0] == '0') return std::nullopt;
    plain += group;
  }
  if (take_one_of(cell, {decimal_mark})) plain += '.';
  plain += cell;
  if (!parse_real(plain) || (cell.starts_with('.') && decimal_mark != ".")) return std::nullopt;
  return plain;
}

/// '.' or ',' if that is what all the numbers in this CSV text have that show one.
std::optional<char> decimal_mark_of(std::string_view text, char separator) {
  bool point = false;
  bool comma = false;
  for (CsvCursor cursor(text); cursor.next(separator);) {
    for (const std::string_view cell : cursor.cells()) {
      if (cell.find_first_of(".,") == std::string_view::npos) continue;
      const TypedNumber number = TypedNumber::of(cell);
      point |= number.by_point && !number.by_comma;
      comma |= number.by_comma && !number.by_point;
    }
  }
  if (point == comma) return std::nullopt;
  return point ? '.' : ',';
}

}  // namespace

TypedNumber TypedNumber::of(std::string_view cell) {
  return {plain_spelling(cell, ".", ","), plain_spelling(cell, ",", ".")};
}

std::optional<std::string> DecimalMark::meaning_of(const TypedNumber& number, std::string_view text,
                                                   char separator) {
  if (!number.by_point) return number.by_comma;
  if (!number.by_comma || number.by_comma == number.by_point) return number.by_point;
  if (!std::exchange(has_read_text_, true)) mark_ = decimal_mark_of(text, separator);
  if (!mark_) return std::nullopt;
  return mark_ == '.' ? number.by_point : number.by_comma;
}

}  // namespace jobwatt::formats
