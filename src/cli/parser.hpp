#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace jobwatt::cli {

/// Fills in `invocation`. False if help was asked for, and printed. Throws UsageError.
bool parse_arguments(const Command& command, std::vector<std::string> arguments,
                     Invocation& invocation);

}  // namespace jobwatt::cli
