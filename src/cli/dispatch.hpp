#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace jobwatt::cli {

enum class Program { core, extras };

/// Stands in for a command that only jobwatt-extras has.
Command handed_to_extras(const std::string& name);

/// Runs the command that `arguments` name, and exits.
[[noreturn]] void run_program(const std::vector<std::string>& arguments,
                              const std::vector<Command>& commands, Program program);

/// Lets jobwatt-extras take over these arguments. Throws Error, naming `feature`, if this build has
/// none.
[[noreturn]] void hand_to_extras(const std::vector<std::string>& arguments,
                                 std::string_view feature);

}  // namespace jobwatt::cli
