#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"

namespace jobwatt::cli {

struct OptionSection {
  std::string title;
  std::vector<Option> options;
};

/// The flags that a command shows, its common ones first. No section is empty.
std::vector<OptionSection> option_sections(const Command& command);

/// Empty for the groups whose settings stand among a command's own options.
std::string_view group_title(SettingGroup group);

/// "--name NAME"
std::string flag_with_value(const Option& option);
/// "jobwatt run [OPTIONS] -- COMMAND..."
std::string usage_of(const Command& command);

std::string overall_help(const std::vector<Command>& commands);
/// Of the commands that share their first word with `member`.
std::string family_help(const std::vector<Command>& commands, const Command& member);
std::string command_help(const Command& command);

}  // namespace jobwatt::cli
