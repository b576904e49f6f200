#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "views/top/feed.hpp"

// Text as a terminal shows it, in the user's locale. Widths are in the screen's cells.

namespace jobwatt::views::top {

/// What the locale cannot print, control characters included, becomes '?'.
std::wstring widen(std::string_view text);

std::size_t width_of(std::wstring_view text);

/// Padded, or cut with a mark that says so.
std::wstring fit(std::wstring text, std::size_t width, bool to_the_right = false);

/// The highest value, and at least 0.
double peak_of(const History& history);

/// Bars from 0 to `peak`, the top line first and the newest value last. A gap stays blank.
std::vector<std::wstring> sparkline(const History& history, double peak, std::size_t width,
                                    std::size_t height);

}  // namespace jobwatt::views::top
