#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "settings/settings.hpp"

namespace jobwatt {

struct SettingInputs {
  std::vector<std::pair<std::string, std::string>> flags;  ///< Setting and value.
  std::optional<std::string> config_file;  ///< From --config; replaces ./jobwatt.toml.
  Environment environment;
  bool reads_files = true;
};

/// PREFIX/etc/jobwatt/jobwatt.toml if this installation has one, or else the one in /etc.
fs::path site_config_file();

/// Flags over variables over the working directory's, the user's and the site's jobwatt.toml.
/// Throws UsageError for anything that it does not understand.
Settings load_settings(const SettingInputs& inputs);

}  // namespace jobwatt
