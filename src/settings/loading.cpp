#include "settings/loading.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/programs.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "settings/cpu_tables.hpp"
#include "settings/plugin_tables.hpp"
#include "settings/toml_library.hpp"

namespace jobwatt {
namespace {

/// "Warmup_Rounds" means "warmup-rounds".
std::string canonical(std::string_view name) {
  std::string text = lower_case(name);
  std::ranges::replace(text, '_', '-');
  return text;
}

std::optional<std::string> scalar_text(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_integer()) return fmt::format("{}", number->get());
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* truth = node.as_boolean()) return fmt::format("{}", truth->get());
  return std::nullopt;
}

std::optional<std::string> table_text(const toml::table& table) {
  std::vector<std::string> lines;
  for (const auto& [name, node] : table) {
    const std::optional<std::string> value = scalar_text(node);
    if (!value) return std::nullopt;
    lines.push_back(fmt::format("{}={}", name.str(), *value));
  }
  return join(lines, "\n");
}

std::optional<std::string> value_text(const toml::node& node, const SettingSpec& spec) {
  const bool is_table = spec.type == SettingType::table;
  if (is_table && node.is_table()) return table_text(*node.as_table());
  const toml::array* array = node.as_array();
  if (!array || (spec.type != SettingType::list && !is_table)) return scalar_text(node);
  std::vector<std::string> items;
  for (const toml::node& item : *array) {
    if (!item.is_string()) return std::nullopt;
    items.push_back(item.as_string()->get());
  }
  return join(items, is_table ? "\n" : ",");
}

/// A line that is not TOML can still hold a password, so most are shown only as far as their key.
std::string quotable_part(std::string_view line) {
  const auto in_key = [](unsigned char c) { return std::isalpha(c) != 0 || c == '-' || c == '_'; };
  const std::string_view key(line.begin(), std::ranges::find_if_not(line, in_key));
  const SettingSpec* spec = find_setting(canonical(key));
  const bool is_whole = line.find_first_of(" \t=:\"'@") == std::string_view::npos ||
                        (spec != nullptr && spec->is_recorded());
  return printable((is_whole ? line : key).substr(0, 80)) + (is_whole ? "" : " ...");
}

toml::table parse_toml(const std::string& text, const fs::path& path) {
  // toml++ limits how deeply values nest, but not dotted keys, and it recurses on both.
  constexpr int most_dots = 4096;
  if (std::ranges::count(text, '.') > most_dots) {
    throw UsageError(
        fmt::format("cannot read {}: it has more than {} dots, and settings do not nest so deeply",
                    path.native(), most_dots));
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const std::size_t number = error.source().begin.line;
    const auto lines = split(text, '\n');
    const std::string_view line = number - 1 < lines.size() ? trim(lines[number - 1]) : "";
    throw UsageError(fmt::format(
        R"({}:{}: cannot read "{}" as TOML ({}); lines look like: period = "100ms" or pue = 1.2)",
        path.native(), number, quotable_part(line), error.description()));
  }
}

struct ConfigFile {
  fs::path path;
  bool required = false;
  bool trusted = true;
  bool site_wide = false;

  Origin origin_of(const toml::key& key) const {
    return {Precedence::file, fmt::format("{}:{}", path.native(), key.source().begin.line),
            site_wide};
  }
};

PluginDeclaration declared_plugin(const toml::key& name, const toml::node& node, bool is_output,
                                  const ConfigFile& file) {
  PluginDeclaration plugin{
      .name = std::string(name.str()), .is_output = is_output, .origin = file.origin_of(name)};
  if (!node.is_table()) {
    throw UsageError(fmt::format("{}: a plugin is a table; write [{}.{}]", plugin.origin.place,
                                 is_output ? "outputs" : "plugins", printable(plugin.name)));
  }
  for (const auto& [key, value] : *node.as_table()) {
    try {
      const auto text = scalar_text(value);
      if (!text) throw UsageError(printable(key.str()) + " takes a single value");
      set_plugin_key(plugin, canonical(key.str()), *text, file.path.parent_path());
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", file.origin_of(key).place, error.what()));
    }
  }
  return plugin;
}

void apply_plugin_tables(Settings& settings, const toml::table& tables, bool are_outputs,
                         const ConfigFile& file) {
  // TOML's tables have no order, but records should come in the file's.
  std::multimap<std::size_t, PluginDeclaration> by_line;
  for (const auto& [name, node] : tables) {
    by_line.emplace(name.source().begin.line, declared_plugin(name, node, are_outputs, file));
  }
  for (auto& [line, plugin] : by_line) {
    std::erase_if(settings.plugins, [&added = plugin](const PluginDeclaration& weaker) {
      return weaker.name == added.name && weaker.is_output == added.is_output;
    });
    settings.plugins.push_back(std::move(plugin));
  }
}

void apply_cpu_tables(Settings& settings, const toml::table& tables, const ConfigFile& file) {
  for (const auto& [model, table] : tables) {
    try {
      if (!table.is_table()) throw UsageError(R"(a CPU has a table; write [cpus."MODEL"])");
      CalibrationKeys keys;
      for (const auto& [key, value] : *table.as_table())
        keys[canonical(key.str())] = scalar_text(value).value_or("");
      settings.calibrations.push_back(calibration_of(std::string(model.str()), std::move(keys)));
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", file.origin_of(model).place, error.what()));
    }
  }
}

void apply_value(Settings& settings, const SettingSpec& spec, const toml::node& node,
                 const Origin& origin) {
  const auto text = value_text(node, spec);
  if (!text) {
    const char* wanted = spec.type == SettingType::list ? "a list of strings" : "a single value";
    if (spec.type == SettingType::table) wanted = R"(a table such as { size = 64, solver = "cg" })";
    throw UsageError(fmt::format("{}: {} takes {}", origin.place, spec.name, wanted));
  }
  apply_setting(settings, spec, *text, origin);
}

std::string read_settings_file(const fs::path& path) try {
  return read_text_file(path, std::size_t{1} << 20);
} catch (const Error& error) {
  throw UsageError(error.what());
}

void apply_file(Settings& settings, const ConfigFile& file) {
  // EACCES on a folder along the way says nothing about whether there is a file.
  if (std::error_code unknown; !file.required && !fs::exists(file.path, unknown)) return;
  std::set<std::string> seen;
  for (const auto& [key, node] : parse_toml(read_settings_file(file.path), file.path)) {
    const std::string place = file.origin_of(key).place;
    const auto refuse = [&](const std::string& why) {
      throw UsageError(fmt::format("{}: {}", place, why));
    };
    const std::string name = canonical(key.str());
    if (node.is_table() && name == "cpus") {
      apply_cpu_tables(settings, *node.as_table(), file);
      continue;
    }
    const SettingSpec* spec = find_setting(name);
    const bool are_plugins = node.is_table() && (name == "plugins" || name == "outputs");
    if (node.is_table() && !are_plugins && !name.starts_with("tag")) {
      refuse("settings have no sections; remove [" + printable(key.str()) + ']');
    }
    if (!spec && !are_plugins) {
      refuse(fmt::format(R"(there is no setting "{}"; did you mean "{}"?)", printable(key.str()),
                         nearest(name, setting_names())));
    }
    if (!seen.insert(name).second) refuse(name + " is set twice");
    if ((are_plugins || spec->has(setting_trait::trusted_only)) && !file.trusted) {
      print_message(fmt::format(
          "{}: {} is ignored, because it can run a program or send data; allow it with --config {}",
          place, name, file.path.native()));
      continue;
    }
    if (are_plugins) {
      apply_plugin_tables(settings, *node.as_table(), name == "outputs", file);
      continue;
    }
    apply_value(settings, *spec, node, file.origin_of(key));
  }
}

/// From the weakest to the strongest.
std::vector<ConfigFile> config_files(const SettingInputs& inputs) {
  if (!inputs.reads_files) return {};
  const Environment& environment = inputs.environment;
  const auto site = environment.find("JOBWATT_SITE_CONFIG");
  std::vector<ConfigFile> files{{.path = site ? fs::path(*site) : site_config_file(),
                                 .required = site.has_value(),
                                 .site_wide = true}};
  if (const std::string home = environment.text("XDG_CONFIG_HOME"); !home.empty()) {
    files.push_back({fs::path(home) / "jobwatt/jobwatt.toml"});
  } else if (environment.has("HOME")) {
    files.push_back({fs::path(environment.text("HOME")) / ".config/jobwatt/jobwatt.toml"});
  }
  files.push_back(inputs.config_file ? ConfigFile{.path = *inputs.config_file, .required = true}
                                     : ConfigFile{.path = "./jobwatt.toml", .trusted = false});
  return files;
}

void apply_variables(Settings& settings, const Environment& environment) {
  constexpr std::string_view prefix = "JOBWATT_";
  for (const auto& [variable, text] : environment.variables) {
    if (!variable.starts_with(prefix)) continue;
    const std::string name = canonical(variable.substr(prefix.size()));
    if (const SettingSpec* spec = find_setting(name)) {
      const std::string value = spec->type == SettingType::table ? tag_lines_of_list(text) : text;
      if (!text.empty()) apply_setting(settings, *spec, value, {Precedence::variable, variable});
      continue;
    }
    // Only a near miss is a typing error: module files set JOBWATT_ROOT and the like.
    const std::string meant = nearest(name, setting_names());
    if (edit_distance(name, meant) <= (meant.size() > 5 ? 2U : 1U)) {
      throw UsageError(fmt::format("there is no variable {}; did you mean {}?", variable,
                                   find_setting(meant)->variable()));
    }
  }
}

/// No shell has seen a "~" in a file, or after "--out=".
void expand_home(Settings& settings, const Environment& environment) {
  if (!environment.has("HOME")) return;
  for (const SettingSpec& spec : setting_specs()) {
    if (!spec.has(setting_trait::is_path)) continue;
    const std::string path = spec.format(settings);
    if (path != "~" && !path.starts_with("~/")) continue;
    spec.assign(settings, environment.text("HOME") + path.substr(1));
  }
}

}  // namespace

fs::path site_config_file() {
  constexpr const char* name = "etc/jobwatt/jobwatt.toml";
  try {
    fs::path in_prefix = core_program().parent_path().parent_path() / name;
    if (fs::exists(in_prefix)) return in_prefix;
  } catch (const fs::filesystem_error&) {
    return fs::path("/") / name;  // there is no /proc, or the prefix is closed to us
  }
  return fs::path("/") / name;
}

Settings load_settings(const SettingInputs& inputs) {
  Settings settings;
  for (const ConfigFile& file : config_files(inputs)) apply_file(settings, file);
  apply_variables(settings, inputs.environment);
  for (const auto& [name, text] : inputs.flags) {
    apply_setting(settings, *find_setting(name), text, {Precedence::flag, "--" + name});
  }
  expand_home(settings, inputs.environment);
  settle_carbon_settings(settings);
  // It is recorded, and a report may be made in another folder.
  settings.carbon_file = fs::path(path_from(".", settings.carbon_file)).lexically_normal();
  if (settings.estimate_busy_watts < settings.estimate_idle_watts) {
    throw UsageError(fmt::format("estimate-busy-watts ({}) is below estimate-idle-watts ({})",
                                 settings.estimate_busy_watts, settings.estimate_idle_watts));
  }
  return settings;
}

}  // namespace jobwatt
