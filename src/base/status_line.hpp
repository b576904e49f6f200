#pragma once

#include <string_view>

// One line on standard error that is rewritten in place, and leaves nothing behind.

namespace jobwatt {

/// Whether standard error is a terminal that has this process in its foreground.
bool is_watched();

void show_status_line(std::string_view text);
/// Does nothing if no line is shown.
void clear_status_line();

}  // namespace jobwatt
