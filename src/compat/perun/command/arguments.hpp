#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compat/perun/command/configuration.hpp"

namespace jobwatt::compat::perun {

/// perun's command line, taken apart.
struct Arguments {
  std::string subcommand;
  std::optional<std::string> configuration_file;
  std::vector<Choice> choices;
  std::set<std::string> switches;  ///< "help", "binary", "by_rank"...
  std::vector<std::string> live_callback_files;
  std::vector<std::string> operands;
};

/// Of the words after "perun". Throws UsageError.
Arguments parse_arguments(std::vector<std::string> words);

/// Of a subcommand, or without one of them all.
std::string help_text(const std::string& subcommand);

}  // namespace jobwatt::compat::perun
