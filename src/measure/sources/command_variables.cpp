#include "measure/sources/command_variables.hpp"

#include <cctype>

#include "base/text.hpp"

namespace jobwatt::measure {
namespace {

bool continues_name(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '{';
}

/// `rest` follows a variable's name.
std::optional<std::string_view> assigned_value(std::string_view rest) {
  const bool is_python = rest.starts_with("']") || rest.starts_with("\"]");
  if (is_python) rest = trim(rest.substr(2));
  if (!rest.starts_with('=') || rest.starts_with("==")) return std::nullopt;
  rest = is_python ? trim(rest.substr(1)) : rest.substr(1);
  if (rest.starts_with('"') || rest.starts_with('\'')) rest.remove_prefix(1);
  return rest.substr(0, rest.find_first_of(" \t\n;&|\"'"));
}

std::optional<std::string_view> value_in_word(std::string_view word, std::string_view variable) {
  for (auto at = word.find(variable); at != std::string_view::npos;
       at = word.find(variable, at + 1)) {
    if (at > 0 && continues_name(word[at - 1])) continue;
    const auto value = assigned_value(word.substr(at + variable.size()));
    // "X=$X" only shows the variable or hands it on.
    if (value && !contains(*value, variable)) return value;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> value_set_by(const std::vector<std::string>& command,
                                        std::string_view variable) {
  for (std::size_t i = 0; i < command.size(); ++i) {
    const bool is_hydra_option = command[i] == "-env" || command[i] == "-genv";
    if (is_hydra_option && i + 2 < command.size() && command[i + 1] == variable) {
      return command[i + 2];
    }
    if (const auto value = value_in_word(command[i], variable)) return std::string(*value);
  }
  return std::nullopt;
}

}  // namespace jobwatt::measure
