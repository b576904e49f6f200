#include "run/plugins/plugin_set.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "run/plugins/built_in.hpp"
#include "run/plugins/rur_conf.hpp"
#include "run/plugins/trust.hpp"
#include "settings/plugin_tables.hpp"

namespace jobwatt::run {
namespace {

/// Cray's own programs are replaced by what is built in here.
void resolve_built_in(PluginDeclaration& plugin) {
  const auto refuse = [&](const std::string& why) {
    throw UsageError(
        fmt::format(R"({}: plugin "{}" {})", plugin.origin.place, printable(plugin.name), why));
  };
  if (!is_identifier(plugin.name) || contains(plugin.name, ".") || plugin.name == "jobwatt") {
    refuse("needs another name, of letters, digits, dashes and underscores");
  }
  const std::vector<std::string> names =
      plugin.is_output ? std::vector<std::string>{"file", "user", "syslog", "llm"}
                       : built_in_plugins();
  const bool is_known = std::ranges::count(names, plugin.name) > 0;
  if (is_known && is_crays(plugin.program) && (plugin.post.empty() || is_crays(plugin.post))) {
    plugin.program = plugin.post = "";
  }
  if (!plugin.program.empty()) return;
  if (!plugin.post.empty()) refuse(R"(names a "post" program, but no "stage" program to feed it)");
  if (!is_known) {
    refuse(fmt::format(R"(names no "{}" program, and is none of those built in: {})",
                       plugin.is_output ? "output" : "stage", join(names, ", ")));
  }
  if (plugin.is_output && plugin.name == "file" && plugin.arg.empty()) {
    refuse(R"(needs the file to write as its "arg")");
  }
}

RurConf conf_of(const Settings& settings, PluginOwner owner) try {
  if (owner == PluginOwner::site) {
    if (const auto reason = why_not_root_controlled(settings.rur_conf)) {
      throw Error(fmt::format("{} is not read, because {}", settings.rur_conf, *reason));
    }
  }
  return read_rur_conf(settings.rur_conf);
} catch (const Error& error) {
  throw UsageError(error.what());
}

/// Those of jobwatt.toml replace those of the same name.
void add_declared(const Settings& settings, PluginOwner owner, RurConf& conf) {
  for (const PluginDeclaration& plugin : settings.plugins) {
    if (plugin.origin.site_wide && owner == PluginOwner::user) continue;
    std::erase_if(conf.plugins, [&](const PluginDeclaration& other) {
      return other.name == plugin.name && other.is_output == plugin.is_output;
    });
    if (plugin.enabled) conf.plugins.push_back(plugin);
  }
}

}  // namespace

bool PluginSet::stages() const { return !std::ranges::all_of(data, &DataPlugin::is_built_in); }

void PluginSet::cap_timeouts(Nanos limit) {
  const auto cap = [&](Nanos& timeout) {
    timeout = timeout > 0s ? std::min(timeout, limit) : limit;
  };
  for (DataPlugin& plugin : data) {
    cap(plugin.stage_timeout);
    cap(plugin.post_timeout);
  }
  for (OutputPlugin& output : outputs) cap(output.timeout);
  cap(gather_timeout);
}

PluginSet load_plugins(const Settings& settings, PluginOwner owner) {
  const bool is_site = owner == PluginOwner::site;
  const auto applies = [&](std::string_view setting) {
    return settings.is_chosen(setting) && (is_site || !settings.origin(setting).site_wide);
  };
  RurConf conf;
  if (applies("rur-conf") && !settings.rur_conf.empty()) conf = conf_of(settings, owner);
  add_declared(settings, owner, conf);
  if (conf.plugins.empty()) return {.owner = owner};

  if (applies("plugin-spool")) conf.stage_dir = path_from({}, settings.plugin_spool);
  if (applies("gather-dir")) conf.gather_dir = path_from({}, settings.gather_dir);
  if (applies("gather-timeout")) conf.gather_timeout.reset();
  PluginSet set{.owner = owner,
                .spool = is_site && conf.stage_dir.empty() ? default_site_spool : conf.stage_dir,
                .gather_dir = conf.gather_dir,
                .gather_timeout = conf.gather_timeout.value_or(settings.gather_timeout),
                .python = contains(settings.plugin_python, "/")
                              ? path_from({}, settings.plugin_python)
                              : settings.plugin_python,
                .syslog_socket = fs::path(settings.devfs) / "log",
                .use_json = conf.use_json.value_or(false),
                .keeps_files = conf.keep_temp_files.value_or(!is_site)};
  for (PluginDeclaration& plugin : conf.plugins) {
    resolve_built_in(plugin);
    const auto timeout = [&](std::optional<Nanos> of_phase) {
      if (applies("plugin-timeout")) of_phase.reset();
      return plugin.timeout.value_or(of_phase.value_or(settings.plugin_timeout));
    };
    if (plugin.is_output) {
      set.outputs.push_back(
          {plugin.name, plugin.program, plugin.arg, timeout(conf.output_timeout)});
    } else {
      set.data.push_back({plugin.name, plugin.program, plugin.post, plugin.arg,
                          timeout(conf.stage_timeout), timeout(conf.post_timeout)});
    }
  }
  return set;
}

Settings with_staging_of(const PluginSet& plugins, Settings settings) {
  settings.plugins.clear();
  std::erase_if(settings.origins, [](const auto& entry) {
    return find_setting(entry.first)->group == SettingGroup::plugins;
  });
  for (const DataPlugin& plugin : plugins.data) {
    settings.plugins.push_back({.name = plugin.name,
                                .program = plugin.stage,
                                .arg = plugin.is_built_in() ? "" : plugin.arg,
                                .timeout = plugin.stage_timeout});
  }
  const auto choose = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) apply_setting(settings, *find_setting(name), value, {});
  };
  choose("plugin-python", plugins.python);
  choose("plugin-spool", plugins.spool);
  return settings;
}

}  // namespace jobwatt::run
