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

/// Chooses between a number's two meanings by the other numbers of its file, which are read once.
class DecimalMark {
 public:
  /// Nothing if the number has two meanings, and the numbers of this CSV text do not tell.
  std::optional<std::string> meaning_of(const TypedNumber& number, std::string_view text,
                                        char separator);

 private:
  bool has_read_text_ = false;
  std::optional<char> mark_;
};

}  // namespace jobwatt::formats
