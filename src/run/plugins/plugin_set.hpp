#pragma once

#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "settings/settings.hpp"

namespace jobwatt::run {

// A timeout of 0 means no limit.

struct DataPlugin {
  std::string name;
  fs::path stage;  ///< Empty for one that is built in.
  fs::path post;   ///< Without it, the gathered lines are the summary.
  std::string arg;
  Nanos stage_timeout{};
  Nanos post_timeout{};

  bool is_built_in() const { return stage.empty(); }
};

struct OutputPlugin {
  std::string name;
  fs::path program;  ///< Empty for one that is built in: "file", "user" or "syslog".
  std::string arg;
  Nanos timeout{};
};

/// A site's plugins get a clean environment, run in /, and must be writable only by root, whoever
/// runs them.
enum class PluginOwner { user, site };

/// The plugins that are enabled, from jobwatt.toml and rur.conf alike.
struct PluginSet {
  PluginOwner owner = PluginOwner::user;
  std::vector<DataPlugin> data;
  std::vector<OutputPlugin> outputs;
  fs::path spool;       ///< For a user, empty until a private folder is chosen.
  fs::path gather_dir;  ///< Empty for the folder "plugins" in the run's.
  Nanos gather_timeout{};
  std::string python;  ///< Empty to follow each script's "#!" line.
  fs::path syslog_socket;
  bool use_json = false;
  bool keeps_files = false;     ///< In `gather_dir`, once the outputs have had them.
  bool quotes_in_full = false;  ///< A problem has the last lines that were printed, and not one.

  bool empty() const { return data.empty() && outputs.empty(); }
  /// Whether any program has to run on the nodes.
  bool stages() const;
  /// Lowers every longer or unlimited timeout. The programs of a phase run at the same time, so
  /// each phase is then over after `limit`, and at worst `time_to_end_a_plugin` more.
  void cap_timeouts(Nanos limit);
};

inline constexpr Nanos time_to_end_a_plugin = 2s;
inline constexpr const char* default_site_spool = "/var/spool/RUR";
inline constexpr const char* system_path =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Reads the rur.conf that the settings name, if any. A user does not get the plugins of the site's
/// jobwatt.toml, which site mode runs already. Throws UsageError with file, line and cause; a
/// program that is missing or not to be trusted is a problem of its phase instead.
PluginSet load_plugins(const Settings& settings, PluginOwner owner);

/// The inverse, for the other nodes of a run: settings that declare the data plugins and how to
/// stage them, and that name no file which those nodes might lack.
Settings with_staging_of(const PluginSet& plugins, Settings settings);

}  // namespace jobwatt::run
