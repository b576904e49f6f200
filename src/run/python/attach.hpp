#pragma once

#include <string>
#include <vector>

#include "settings/settings.hpp"
#include "views/report/report.hpp"

namespace jobwatt::run::python {

/// Measures the parent process as a run of its own on this node, in rounds that the parent orders
/// with lines on standard input. Times are nanoseconds of CLOCK_BOOTTIME. Answers are lines of
/// JSON.
///
///     (at the start)   {"folder": ...} once the sensors are found
///     prepare          {} once the node has been read
///     begin TIME       no answer; with `live`, a {"sample": ...} for each reading
///     end TIME         {"summary": ..., "series": [...]}
///     close [TIME]     none; ends a round that is open, and then the run
///
/// The end of the input, or of the parent, interrupts an open round. Throws Error.
void attach_to_parent(const Settings& settings, const std::vector<std::string>& command, bool live,
                      const views::Output& out);

}  // namespace jobwatt::run::python
