#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace jobwatt::formats {

/// What a cell may mean, spelled with a decimal point and nothing between the thousands. "1,234"
/// has two meanings, "1,234.5" only the first, "1,5" only the second and "fast" none.
struct TypedNumber {
  std::optional<std::string> by_point;  ///< If the file's decimal mark is a point.
  std::optional<std::string> by_comma;

  static TypedNumber of(std::string_view cell);
  bool is_number() const { return by_point || by_comma; }
};

/// '.' or ',' if that is what all the numbers in this CSV text have that show one.
std::optional<char> decimal_mark_of(std::string_view text, char separator);

}  // namespace jobwatt::formats
