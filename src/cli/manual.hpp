#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

// Made from the commands' own declarations, so that they cannot go out of date.

namespace jobwatt::cli {

std::string man_page(const std::vector<Command>& commands);
std::string bash_completion(const std::vector<Command>& commands);
std::string zsh_completion(const std::vector<Command>& commands);

// The pages of docs/reference that have these names.
std::string commands_page(const std::vector<Command>& commands);
std::string settings_page();
std::string warnings_page();

}  // namespace jobwatt::cli
