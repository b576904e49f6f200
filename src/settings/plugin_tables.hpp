#pragma once

#include <string_view>

#include "base/files.hpp"
#include "settings/settings.hpp"

// The tables [plugins.NAME] and [outputs.NAME] of a jobwatt.toml.

namespace jobwatt {

/// "0", or a time with its unit. Throws UsageError with what was expected.
Nanos parse_timeout(std::string_view text);

/// A path that a file in `folder` names, as an absolute one. An empty one stays empty.
std::string path_from(const fs::path& folder, std::string_view path);

/// One key of the plugin's table, in a file in `folder`. Throws UsageError with the cause.
void set_plugin_key(PluginDeclaration& plugin, std::string_view key, const std::string& value,
                    const fs::path& folder);

}  // namespace jobwatt
