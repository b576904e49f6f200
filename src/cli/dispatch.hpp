#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace jobwatt {

enum class Program { core, extras };

/// Those that need only small libraries.
std::vector<Command> core_commands();

/// Runs the command that `arguments` name, and exits.
[[noreturn]] void run_program(const std::vector<std::string>& arguments,
                              const std::vector<Command>& commands, Program program);

/// Lets jobwatt-extras take over these arguments. Throws Error, naming `feature`, if this build has
/// none.
[[noreturn]] void hand_to_extras(const std::vector<std::string>& arguments,
                                 std::string_view feature);

}  // namespace jobwatt
