#include "base/csv_cell.hpp"

#include "base/text.hpp"

namespace jobwatt {

std::string csv_cell(std::string_view text, char separator) {
  std::string cell = printable(text);
  if (const std::string_view start = trim(cell).substr(0, 1);
      !start.empty() && contains("=+-@", start)) {
    cell.insert(0, "'");
  }
  // A spreadsheet may split at either of the usual separators.
  if (cell.find_first_of(std::string{'"', ',', ';', separator}) == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace jobwatt
