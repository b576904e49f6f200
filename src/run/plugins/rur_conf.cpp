#include "run/plugins/rur_conf.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "settings/ini_file.hpp"
#include "settings/plugin_tables.hpp"

namespace jobwatt::run {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

[[noreturn]] void refuse_value(const IniEntry& entry, std::string_view expected) {
  throw UsageError(fmt::format(R"({}: {} cannot be "{}"; it takes {})", entry.place,
                               printable(entry.key), printable(entry.value.value_or("")),
                               expected));
}

/// Without a comment after it, which Python 2 allowed, and without quotes. Empty for "none", which
/// Cray's configurator writes for what is not set.
std::string plain_value(const IniEntry& entry) {
  const std::string whole = entry.value.value_or("");
  std::string_view text = whole;
  for (const char* mark : {" #", " ;", "\t#", "\t;"}) text = trim(text.substr(0, text.find(mark)));
  if (text.size() >= 2 && text.front() == text.back() && contains("\"'", text.substr(0, 1))) {
    text = text.substr(1, text.size() - 2);
  }
  return lower_case(text) == "none" ? "" : std::string(text);
}

bool truth_of(const IniEntry& entry) {
  const std::string word = lower_case(plain_value(entry));
  if (is_among(word, {"true", "yes", "on", "1", "enable", "enabled"})) return true;
  if (is_among(word, {"false", "no", "off", "0", "disable", "disabled"})) return false;
  refuse_value(entry, "true or false");
}

Nanos timeout_of(const IniEntry& entry) try {
  const std::string text = plain_value(entry);
  return parse_timeout(parse_real(text) ? text + 's' : text);
} catch (const UsageError&) {
  refuse_value(entry, "a number of seconds, or 0 for no limit");
}

/// In any other section, the key is a plugin's or unknown.
void take_setting(const IniEntry& entry, const fs::path& folder, RurConf& conf) {
  const std::string section = lower_case(entry.section);
  if (!is_among(section, {"global", "default"}) && !section.starts_with("rur_")) return;
  if (entry.key == "stage_dir") conf.stage_dir = path_from(folder, plain_value(entry));
  if (entry.key == "gather_dir") conf.gather_dir = path_from(folder, plain_value(entry));
  if (entry.key == "stage_timeout") conf.stage_timeout = timeout_of(entry);
  if (entry.key == "gather_timeout") conf.gather_timeout = timeout_of(entry);
  if (entry.key == "post_timeout") conf.post_timeout = timeout_of(entry);
  if (entry.key == "output_timeout") conf.output_timeout = timeout_of(entry);
  if (entry.key == "use_json") conf.use_json = truth_of(entry);
  if (entry.key == "keep_temp_files") conf.keep_temp_files = truth_of(entry);
}

PluginDeclaration enabled_plugin(const IniFile& file, const IniEntry& enabling, bool is_output,
                                 const fs::path& folder) {
  PluginDeclaration plugin{
      .name = enabling.key, .is_output = is_output, .origin = {Precedence::file, enabling.place}};
  // Keys are read in lower case, but the plugin's files are named as its section is.
  const auto own = std::ranges::find_if(
      file.entries, [&](const IniEntry& entry) { return entry.is_in(enabling.key); });
  if (own != file.entries.end()) plugin.name = own->section;
  const auto program = [&](std::string_view key) {
    const IniEntry* entry = file.find(plugin.name, key);
    return entry ? path_from(folder, plain_value(*entry)) : "";
  };
  plugin.program = program(is_output ? "output" : "stage");
  if (!is_output) plugin.post = program("post");
  if (const IniEntry* arg = file.find(plugin.name, "arg"); arg && arg->value != "none") {
    // A site's own plugin gets it untouched.
    const bool is_ours = plugin.program.empty() || is_crays(plugin.program);
    plugin.arg = is_ours ? plain_value(*arg) : arg->value.value_or("");
  }
  if (const IniEntry* timeout = file.find(plugin.name, "timeout")) {
    plugin.timeout = timeout_of(*timeout);
  }
  return plugin;
}

}  // namespace

RurConf read_rur_conf(const fs::path& path) {
  const IniFile file = read_ini_file(path);
  RurConf conf;
  bool lists_plugins = false;
  for (const IniEntry& entry : file.entries) {
    std::string section = lower_case(entry.section);
    std::erase_if(section, [](char c) { return c == '_' || c == '-' || c == ' '; });
    const bool is_output = is_among(section, {"outputplugins", "outputs"});
    if (!is_output && !is_among(section, {"plugins", "dataplugins"})) {
      take_setting(entry, path.parent_path(), conf);
      continue;
    }
    lists_plugins = true;
    if (truth_of(entry)) {
      conf.plugins.push_back(enabled_plugin(file, entry, is_output, path.parent_path()));
    }
  }
  if (!lists_plugins) {
    throw UsageError(path.native() + R"( lists no plugin; below "[plugins]", write "NAME: true")");
  }
  return conf;
}

}  // namespace jobwatt::run
