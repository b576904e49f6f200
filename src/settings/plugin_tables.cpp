#include "settings/plugin_tables.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace jobwatt {

Nanos parse_timeout(std::string_view text) {
  const auto timeout = trim(text) == "0" ? 0s : parse_duration(text);
  if (timeout >= 0s && timeout <= 1000h) return *timeout;
  throw UsageError("a time with its unit, such as 90s, or 0 for no limit");
}

std::string path_from(const fs::path& folder, std::string_view path) {
  std::error_code no_working_directory;
  return path.empty() ? "" : fs::absolute(folder / path, no_working_directory).native();
}

void set_plugin_key(PluginDeclaration& plugin, std::string_view key, const std::string& value,
                    const fs::path& folder) {
  if (key == (plugin.is_output ? "output" : "stage")) {
    plugin.program = path_from(folder, value);
  } else if (key == "post" && !plugin.is_output) {
    plugin.post = path_from(folder, value);
  } else if (key == "arg") {
    plugin.arg = value;
  } else if (key == "enabled") {
    if (value != "true" && value != "false") throw UsageError("enabled takes true or false");
    plugin.enabled = value == "true";
  } else if (key == "timeout") {
    try {
      plugin.timeout = parse_timeout(value);
    } catch (const UsageError& expected) {
      throw UsageError(
          fmt::format(R"(timeout cannot be "{}"; it takes {})", printable(value), expected.what()));
    }
  } else {
    throw UsageError(fmt::format(R"(a plugin has no key "{}"; it has {}, arg, timeout and enabled)",
                                 printable(key), plugin.is_output ? "output" : "stage, post"));
  }
}

}  // namespace jobwatt
