#pragma once

#include <memory>

#include "base/clock.hpp"
#include "views/live/run_source.hpp"
#include "views/report/report.hpp"

// A run while it goes on, in a terminal or as plain text. Everything here throws Error.

namespace jobwatt::views::top {

/// Whether there is a keyboard, and a screen that can be drawn on.
bool has_terminal();

/// Until the user leaves.
void show_in_terminal(std::unique_ptr<live::RunSource> source, Nanos period);

/// A line each period, until the run is over.
void print_lines(live::RunSource& source, Nanos period, const Output& out);

/// Every table of the whole run, as it is now.
void print_tables(live::RunSource& source, const Output& out);

}  // namespace jobwatt::views::top
