#pragma once

#include <string>
#include <string_view>

namespace jobwatt {

/// Text as one cell: quoted where it must be, and with an apostrophe before it where a spreadsheet
/// would take it for a formula.
std::string csv_cell(std::string_view text, char separator = ',');

}  // namespace jobwatt
