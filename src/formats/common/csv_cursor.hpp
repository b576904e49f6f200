#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace jobwatt::formats {

/// Goes through CSV text, with LF line ends, a record at a time.
class CsvCursor {
 public:
  /// A record with more breaks off one cell later.
  static constexpr std::size_t most_cells = 100'000;

  explicit CsvCursor(std::string_view text) : text_(text) {}

  /// False at the end of the text. The separator ' ' stands for the blanks of an aligned table.
  bool next(char separator);
  /// Splits the same record once more.
  void again(char separator);

  /// Splits the record by each of `candidates` until `header_of` gives a value for one, which then
  /// becomes the `separator`. If none does, the record is left as it was.
  auto try_as_header(std::string_view candidates, char& separator, const auto& header_of)
      -> decltype(header_of(separator)) {
    for (const char candidate : candidates) {
      again(candidate);
      if (auto header = header_of(candidate)) {
        separator = candidate;
        return header;
      }
    }
    again(separator);
    return {};
  }

  /// Without their quotes and the blanks around them. Valid until the next call.
  const std::vector<std::string_view>& cells() const { return cells_; }
  std::size_t line() const { return line_; }
  bool has_line_end() const { return text_[end_ - 1] == '\n'; }
  /// Whether only blanks follow.
  bool is_last() const;

 private:
  bool take_quoted(char separator);
  void take_aligned();

  std::string_view text_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t line_ = 1;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unquoted_;
};

}  // namespace jobwatt::formats
