#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/tags.hpp"

namespace jobwatt {

/// Where a value came from, from the weakest to the strongest.
enum class Precedence { built_in, file, recorded, variable, flag };

struct Origin {
  Precedence precedence = Precedence::built_in;
  std::string place = "default";  ///< "--pue", "JOBWATT_PUE", "./jobwatt.toml:3"
  bool site_wide = false;         ///< From the site's file, which every user reads.
};

/// A table [plugins.NAME] or [outputs.NAME], or the same from a rur.conf.
struct PluginDeclaration {
  std::string name;
  bool is_output = false;
  bool enabled = true;
  std::string program;  ///< The staging or output program; empty for a plugin that is built in.
  std::string post;
  std::string arg;
  std::optional<Nanos> timeout;
  Origin origin;
};

/// A table [cpus."MODEL"], as `jobwatt calibrate` prints it. Watts are for one socket.
struct CpuCalibration {
  std::string model;
  double idle_watts = 0;
  double full_watts = 0;
  double exponent = 1;
  double range = 1.5;
  bool covers_node = false;
  double threads = 0;  ///< Of that socket, by which a guest gets its part; 0 if unknown.
};

/// How often energy is read unless `period` is set.
inline constexpr Nanos energy_period = 100ms;

/// The value of every setting. Names, help and limits are in `setting_specs`.
struct Settings {
  std::string out = "jobwatt-runs";

  std::string name;
  Tags tags;
  std::string run_id;
  bool replace = false;
  int rounds = 1;
  int warmup_rounds = 0;
  bool quiet = false;
  bool this_node = false;
  std::string live;
  std::string tls_ca;
  std::string socket_dir;
  std::string counters;
  bool parsec = false;
  bool allow_control = false;
  Nanos sync_period = 30s;

  std::optional<Nanos> period;
  std::vector<std::string> include_sources;
  std::vector<std::string> exclude_sources;
  std::vector<std::string> include_series;
  std::vector<std::string> exclude_series;
  std::string meter_command;
  bool profile = false;
  std::string node_name;
  std::string sysfs = "/sys";
  std::string procfs = "/proc";
  std::string devfs = "/dev";
  std::string site_dir = "/run/jobwatt";

  bool estimate = true;
  double estimate_idle_watts = 0.74;
  double estimate_busy_watts = 3.5;
  double estimate_range = 2;
  double estimate_tdp = 0;
  std::vector<CpuCalibration> calibrations;  ///< Of one model, the last counts.

  std::string gather_user;
  Nanos hook_timeout = 60s;
  Nanos start_wait = 20ms;
  bool step_records = true;
  double spool_max_mib = 2048;
  double spool_max_days = 7;
  double gather_max_mib = 51200;

  double pue = 1;
  double overhead_watts = 0;
  double carbon_intensity = 475;
  std::string country;  ///< Its code of two letters.
  std::string carbon_file;
  double price = 0.25;
  std::string currency = "EUR";

  std::string database;
  std::string acct_spool;

  std::string rur_conf;
  std::string plugin_python;
  Nanos plugin_timeout = 90s;
  Nanos gather_timeout = 90s;
  std::string plugin_spool;
  std::string gather_dir;
  std::vector<PluginDeclaration> plugins;

  /// Of those that were set.
  std::map<std::string, Origin, std::less<>> origins;

  Origin origin(std::string_view setting) const;
  bool is_chosen(std::string_view setting) const { return origins.contains(setting); }
};

/// A command offers the flags of the groups that concern it.
enum class SettingGroup { storage, run, sensors, estimate, factors, plugins, accounting, site };

/// A `table` has a line NAME=VALUE for each entry, and gathers them from every place.
enum class SettingType { text, number, boolean, list, table };

/// Where a setting's value may come from and go to. A setting without traits is recorded, and stays
/// with the command that was given it.
namespace setting_trait {
/// The whole run shares it, so it goes into the job's environment, for nested runs and other nodes.
inline constexpr unsigned inherited = 1;
/// It may hold a password, so it reaches no environment, command line, recording or message.
inline constexpr unsigned secret = 2;
/// It runs a program or sends data, so it is not taken from a folder that anyone may have prepared.
inline constexpr unsigned trusted_only = 4;
/// It names a file or a folder, and may begin with "~".
inline constexpr unsigned is_path = 8;
}  // namespace setting_trait

struct SettingSpec {
  std::string_view name;  ///< The flag without its dashes, and the key in jobwatt.toml.
  std::string_view placeholder;
  SettingGroup group;
  std::string_view help;
  SettingType type;
  /// Throws UsageError with what was expected.
  void (*assign)(Settings&, std::string_view);
  std::string (*format)(const Settings&);
  unsigned traits = 0;

  constexpr bool has(unsigned trait) const { return (traits & trait) != 0; }
  bool is_recorded() const { return !has(setting_trait::secret | setting_trait::trusted_only); }
  std::string variable() const;
};

std::span<const SettingSpec> setting_specs();
const SettingSpec* find_setting(std::string_view name);
std::vector<std::string> setting_names();

/// Throws UsageError that names the place, the setting and the value.
void apply_setting(Settings& settings, const SettingSpec& spec, std::string_view text,
                   const Origin& origin);

/// The settings that give the carbon factor, of which the first that is chosen and usable counts.
inline constexpr std::array<std::string_view, 3> carbon_settings{"carbon-file", "carbon-intensity",
                                                                 "country"};

/// Unsets those of them that would beat one which was chosen in a stronger place.
void settle_carbon_settings(Settings& settings);

/// All values as text, for a recording.
std::map<std::string, std::string> format_settings(const Settings& settings);

/// The way back. What this release does not know or accept keeps its default.
Settings restore_settings(const std::map<std::string, std::string>& values,
                          const std::vector<std::string>& chosen);

/// Text as a value in a settings file.
std::string toml_string(std::string_view text);

/// The settings as a jobwatt.toml, with each one's help and origin. A secret is left out, unless it
/// was typed as a flag just now.
std::string to_toml(const Settings& settings);

}  // namespace jobwatt
