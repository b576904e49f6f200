#include "run/launch/run_token.hpp"

#include <unistd.h>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "measure/sampler/sampler.hpp"
#include "recording/run_folder.hpp"
#include "settings/cpu_tables.hpp"
#include "settings/plugin_tables.hpp"

// A token is NAME=VALUE entries in hexadecimal, which no launcher's quoting can harm.

namespace jobwatt::run {
namespace {

constexpr std::string_view setting_prefix = "setting.";

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (; hex.size() >= 2; hex.remove_prefix(2)) {
    bytes += static_cast<char>(parse_integer<unsigned>(hex.substr(0, 2), 16).value_or(0));
  }
  return bytes;
}

void add_entry(std::string& hex, std::string_view name, const auto& value) {
  for (const unsigned char c : fmt::format("{}={}", name, value) + '\0') {
    hex += fmt::format("{:02x}", c);
  }
}

void add_settings(std::string& hex, const Settings& settings, unsigned trait) {
  for (const SettingSpec& spec : setting_specs()) {
    if (!spec.has(trait) || !settings.is_chosen(spec.name)) continue;
    // Other nodes only read sensors, and need no account.
    if (trait == setting_trait::secret && spec.group != SettingGroup::sensors) continue;
    add_entry(hex, fmt::format("{}{}", setting_prefix, spec.name), spec.format(settings));
  }
}

void apply_entries(Settings& settings, const Environment& entries, unsigned trait) {
  for (const SettingSpec& spec : setting_specs()) {
    const auto text = entries.find(fmt::format("{}{}", setting_prefix, spec.name));
    if (!text || !spec.has(trait)) continue;
    apply_setting(settings, spec, *text, {Precedence::variable, run_variable});
  }
}

std::string plugin_entry(std::size_t index, std::string_view key) {
  return fmt::format("plugin.{}.{}", index, key);
}

std::string cpu_entry(std::size_t index, std::string_view key) {
  return fmt::format("cpu.{}.{}", index, key);
}

RunToken decode(const Environment& entries) {
  RunToken token{.folder = entries.text("folder"),
                 .run = {.id = entries.text("id"),
                         .name = entries.text("name"),
                         .scope = entries.text("scope")},
                 .job_key = entries.text("job"),
                 .launch_id = entries.text("launch"),
                 .round = entries.integer("round").value_or(0),
                 .warmup = entries.text("warmup") == "true",
                 .is_session = entries.text("session") == "true",
                 .wrapper = {.pid = entries.integer("pid").value_or(0),
                             .start_ticks = parse_integer(entries.text("start")).value_or(0),
                             .pid_namespace = entries.text("namespace")},
                 .recording = entries.text("recording")};
  apply_entries(token.settings, entries, setting_trait::inherited);
  for (std::size_t i = 0; entries.has(plugin_entry(i, "name")); ++i) {
    PluginDeclaration& plugin = token.settings.plugins.emplace_back();
    plugin.name = entries.text(plugin_entry(i, "name"));
    for (const char* key : {"stage", "arg", "timeout"}) {
      set_plugin_key(plugin, key, entries.text(plugin_entry(i, key)), "/");
    }
  }
  for (std::size_t i = 0; entries.has(cpu_entry(i, "model")); ++i) {
    CalibrationKeys keys = keys_of(CpuCalibration());
    for (auto& [key, value] : keys) value = entries.text(cpu_entry(i, key));
    token.settings.calibrations.push_back(
        calibration_of(entries.text(cpu_entry(i, "model")), keys));
  }
  return token;
}

bool has_ended(const RunToken& token) {
  if (const auto alive = token.wrapper.alive()) return !*alive;
  // The wrapper is on another node. Asking this node's sampler is cheaper than asking the file
  // system, which all nodes share.
  if (measure::sampler_socket_name({.settings = token.settings, .folder = token.folder})
          .connect()
          .is_open()) {
    return false;
  }
  return !token.recording.empty() &&
         ::access(recording::summary_path(token.folder / token.recording).c_str(), F_OK) == 0;
}

}  // namespace

std::string RunToken::encode() const {
  std::string hex;
  const auto add = [&](std::string_view name, const auto& value) { add_entry(hex, name, value); };
  add("folder", folder.native());
  add("id", run.id);
  add("name", run.name);
  add("scope", run.scope);
  add("job", job_key);
  add("launch", launch_id);
  add("round", round);
  add("warmup", warmup);
  add("session", is_session);
  add("pid", wrapper.pid);
  add("start", wrapper.start_ticks);
  add("namespace", wrapper.pid_namespace);
  add("recording", recording);
  add_settings(hex, settings, setting_trait::inherited);
  for (std::size_t i = 0; i < settings.plugins.size(); ++i) {
    const PluginDeclaration& plugin = settings.plugins[i];
    add(plugin_entry(i, "name"), plugin.name);
    add(plugin_entry(i, "stage"), plugin.program);
    add(plugin_entry(i, "arg"), plugin.arg);
    add(plugin_entry(i, "timeout"), format_duration(plugin.timeout.value_or(0s)));
  }
  for (std::size_t i = 0; i < settings.calibrations.size(); ++i) {
    add(cpu_entry(i, "model"), settings.calibrations[i].model);
    for (const auto& [key, value] : keys_of(settings.calibrations[i]))
      add(cpu_entry(i, key), value);
  }
  return hex;
}

std::string encode_sensor_secrets(const Settings& settings) {
  std::string hex;
  add_settings(hex, settings, setting_trait::secret);
  return hex;
}

void apply_sensor_secrets(Settings& settings, std::string_view encoded) {
  apply_entries(settings, Environment::parse(from_hex(encoded)), setting_trait::secret);
}

std::optional<RunToken> RunToken::find(const Environment& environment,
                                       const SchedulerJob& job) try {
  if (!environment.has(run_variable)) return std::nullopt;
  RunToken token = decode(Environment::parse(from_hex(environment.text(run_variable))));
  if (!token.folder.is_absolute() || token.job_key != job.key() || has_ended(token))
    return std::nullopt;
  return token;
} catch (const UsageError&) {
  return std::nullopt;
}

}  // namespace jobwatt::run
