#include "views/report/wrapping.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"

namespace jobwatt::views {
namespace {

/// How many columns a line may give up to end after `before`; negative for a poor place.
int merit_of_break(std::string_view before, Breaks breaks) {
  const bool is_enclosed = std::ranges::count(before, '"') % 2 == 1 ||
                           std::ranges::count(before, '(') > std::ranges::count(before, ')');
  const auto last = static_cast<unsigned char>(before.back());
  int merit = is_enclosed ? -24 : 0;
  if (std::isdigit(last) != 0) merit -= 12;  // a unit may follow
  if (breaks == Breaks::between_words || is_enclosed) return merit;
  if (last == '.') return 40;
  if (last == ';') return 34;
  return last == ',' || last == ':' ? 32 : merit;
}

/// Where the line that starts at `begin` ends.
std::size_t end_of_line(std::string_view text, std::size_t begin, std::size_t room, Breaks breaks) {
  std::size_t best = std::min(text.find(' ', begin), text.size());
  int best_score = -100;
  for (std::size_t end = best;; end = std::min(text.find(' ', end + 1), text.size())) {
    const std::string_view line = text.substr(begin, end - begin);
    const std::size_t width = width_of(line);
    if (width > room) return best;
    if (end == text.size()) return end;
    // Far enough back for the start of a quotation, and no further, since a text can be huge.
    const std::size_t from = begin < 1000 ? 0 : begin;
    const int score =
        static_cast<int>(width) + merit_of_break(text.substr(from, end - from), breaks);
    if (score < best_score) continue;
    best = end;
    best_score = score;
  }
}

}  // namespace

std::size_t width_of(std::string_view text) {
  const std::size_t ample = 2 * text.size();
  return ample - (fmt::formatted_size("{:{}}", text, ample) - text.size());
}

std::string wrap(std::string_view lead, std::string_view text, Breaks breaks, std::size_t width) {
  const std::string safe = printable(text);
  const std::size_t indent = width_of(lead);
  std::string out(lead);
  for (std::size_t begin = safe.find_first_not_of(' '); begin < safe.size();) {
    const std::size_t end = end_of_line(safe, begin, width - std::min(indent, width), breaks);
    out += trim(std::string_view(safe).substr(begin, end - begin));
    begin = safe.find_first_not_of(' ', end);
    if (begin < safe.size()) out += '\n' + std::string(indent, ' ');
  }
  out.resize(out.find_last_not_of(' ') + 1);
  return out + '\n';
}

std::string labelled_lines(const std::vector<std::vector<std::string>>& rows, Breaks breaks) {
  // A longer label gets a line of its own, so that it does not narrow every text.
  constexpr std::size_t widest_label = 26;
  std::size_t column = 0;
  for (const auto& row : rows) {
    if (!row.empty() && width_of(row.front()) <= widest_label)
      column = std::max(column, width_of(row.front()));
  }
  std::string out;
  for (const auto& row : rows) {
    if (row.empty()) {
      out += '\n';
      continue;
    }
    std::string label = printable(row.front());
    if (width_of(label) > column) out += fmt::format("  {}\n", std::exchange(label, ""));
    out += wrap(fmt::format("  {:<{}}  ", label, column), row.back(), breaks);
  }
  return out;
}

}  // namespace jobwatt::views
