#pragma once

#include <string>
#include <vector>

#include "views/report/report.hpp"

namespace jobwatt::compat::perun {

/// perun's command line: the words after "perun". Returns the exit status. Throws Error.
int run_command_line(const std::vector<std::string>& words, const views::Output& out);

}  // namespace jobwatt::compat::perun
