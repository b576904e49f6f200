#include "formats/common/csv_cursor.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.hpp"

namespace jobwatt::formats {

bool CsvCursor::next(char separator) {
  if (end_ >= text_.size()) return false;
  line_ += std::ranges::count(text_.substr(begin_, end_ - begin_), '\n');
  begin_ = end_;
  again(separator);
  return true;
}

void CsvCursor::again(char separator) {
  cells_.clear();
  unquoted_.clear();
  end_ = begin_;
  if (separator == ' ') {
    take_aligned();
    return;
  }
  while (cells_.size() <= most_cells) {
    if (!take_quoted(separator)) {
      const std::size_t begin = end_;
      while (end_ < text_.size() && text_[end_] != separator && text_[end_] != '\n') ++end_;
      cells_.push_back(trim(text_.substr(begin, end_ - begin)));
    }
    if (end_ == text_.size()) return;
    if (text_[end_++] == '\n') return;
  }
}

/// Some of eacct's headings have two words, and it pads the parts of a value such as "5.0 /---".
void CsvCursor::take_aligned() {
  const auto continues = [](std::string_view cell, std::string_view word) {
    constexpr std::array first_words{"MAX", "DRAM", "PKG", "START", "END", "CARBON"};
    return cell.ends_with('/') || word.starts_with('/') || word == "ID" || word == "ID-STEP" ||
           word == "(T/U)" || std::ranges::count(first_words, cell) > 0;
  };
  std::string_view rest = text_.substr(begin_);
  std::string_view line = take_line(rest);
  end_ = text_.size() - rest.size();
  while (!trim(line).empty() && cells_.size() <= most_cells) {
    const std::string_view word = take_word(line);
    // A program's path is a name of its own.
    const bool is_path = word.size() > 1 && word[0] == '/' && std::isalpha(word[1] & 0xFF) != 0;
    if (cells_.empty() || is_path || !continues(cells_.back(), word)) {
      cells_.push_back(word);
    } else {
      cells_.back() = std::string_view(cells_.back().begin(), word.end());
    }
  }
}

bool CsvCursor::is_last() const {
  return text_.find_first_not_of(" \t\n", end_) == std::string_view::npos;
}

/// EAR quotes nothing, so a quote that does not enclose a whole cell is part of a name.
bool CsvCursor::take_quoted(char separator) {
  std::size_t at = text_.find_first_not_of(' ', end_);
  if (at == std::string_view::npos || text_[at] != '"') return false;
  std::string cell;
  while (true) {
    const std::size_t quote = text_.find('"', at + 1);
    if (quote == std::string_view::npos) return false;
    cell += text_.substr(at + 1, quote - at - 1);
    at = quote + 1;
    if (at == text_.size() || text_[at] != '"') break;
    cell += '"';
  }
  at = std::min(text_.find_first_not_of(' ', at), text_.size());
  if (at < text_.size() && text_[at] != separator && text_[at] != '\n') return false;
  cells_.push_back(trim(unquoted_.emplace_back(std::move(cell))));
  end_ = at;
  return true;
}

}  // namespace jobwatt::formats
