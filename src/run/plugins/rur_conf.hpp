#pragma once

#include <optional>
#include <vector>

#include "base/files.hpp"
#include "settings/settings.hpp"

namespace jobwatt::run {

/// What a rur.conf says. Keys that mean nothing here, such as debug_level, are ignored.
struct RurConf {
  std::vector<PluginDeclaration> plugins;  ///< Those that are enabled.
  fs::path stage_dir;
  fs::path gather_dir;
  std::optional<Nanos> stage_timeout;
  std::optional<Nanos> gather_timeout;
  std::optional<Nanos> post_timeout;
  std::optional<Nanos> output_timeout;
  std::optional<bool> use_json;
  std::optional<bool> keep_temp_files;
};

inline bool is_crays(std::string_view program) { return program.starts_with("/opt/cray/"); }

/// Throws Error with file, line and cause.
RurConf read_rur_conf(const fs::path& path);

}  // namespace jobwatt::run
