#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace jobwatt {

/// Environment variables as a value, so that the code that reads them can be given any.
struct Environment {
  std::map<std::string, std::string, std::less<>> variables;

  static Environment current();
  /// From NAME=VALUE entries that end in NUL, as in /proc/PID/environ.
  static Environment parse(std::string_view block);

  bool has(std::string_view name) const { return variables.contains(name); }
  std::optional<std::string> find(std::string_view name) const;
  /// Empty if unset.
  std::string text(std::string_view name) const { return find(name).value_or(""); }
  std::optional<int> integer(std::string_view name) const;
};

}  // namespace jobwatt
