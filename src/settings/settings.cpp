#include "settings/settings.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/format.h>

#include "base/counter_selection.hpp"
#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "settings/countries.hpp"
#include "settings/cpu_tables.hpp"
#include "settings/plugin_tables.hpp"

namespace jobwatt {
namespace {

void expect(bool holds, std::string_view what) {
  if (!holds) throw UsageError(std::string(what));
}

// One parser for each kind of value.

std::string any_text(std::string_view text) { return std::string(text); }

std::string some_text(std::string_view text) {
  expect(!text.empty(), "some text");
  return std::string(text);
}

std::string identifier(std::string_view text) {
  expect(text.empty() || is_identifier(text),
         "1 to 64 letters, digits, dots, dashes or underscores that can name a folder");
  return std::string(text);
}

std::string server_url(std::string_view text) {
  // Not a UsageError, whose message would repeat the value.
  if (contains(text, "token=") || contains(text, "@")) {
    throw Error(
        "the URL of --live holds a secret, which ps would show; give only "
        "http://HOST:PORT, and the token in JOBWATT_FORWARD_TOKEN");
  }
  expect(text.empty() || text.starts_with("http://") || text.starts_with("https://"),
         "a URL such as http://login1:8642");
  return std::string(text);
}

bool truth(std::string_view text) {
  const std::string word = lower_case(trim(text));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  expect(word == "false" || word == "no" || word == "off" || word == "0", "true or false");
  return false;
}

template <int least>
int count_from(std::string_view text) {
  const auto count = parse_integer<int>(text);
  expect(count >= least && count <= 1'000'000,
         fmt::format("a whole number from {} to 1000000", least));
  return *count;
}

template <int least>
double number_from(std::string_view text) {
  const auto number = parse_real(text);
  expect(number >= least && number <= 1e9,
         fmt::format("a number of at least {}, with a decimal point and no unit", least));
  return *number;
}

Nanos period_value(std::string_view text) {
  const auto period = parse_duration(text);
  expect(period >= 1ms && period <= 1h, "a time from 1ms to 1h with its unit, such as 100ms or 2s");
  return *period;
}

std::optional<Nanos> period_or_auto(std::string_view text) {
  if (trim(text) == "auto") return std::nullopt;
  return period_value(text);
}

std::vector<std::string> pattern_list(std::string_view text) {
  std::vector<std::string> patterns;
  for (std::string_view field : split(text, ',')) {
    for (auto word = take_word(field); !word.empty(); word = take_word(field)) {
      patterns.emplace_back(word);
    }
  }
  return patterns;
}

std::string counter_selectors(std::string_view text) {
  return join(parse_counter_selectors(text), ";");
}

std::string country_code(std::string_view text) {
  if (trim(text).empty()) return "";
  const std::optional<Country> country = find_country(text);
  if (!country) {
    const std::string meant = nearest_country(text);
    throw UsageError("an ISO code such as FR, or a country's English name" +
                     (meant.empty() ? "" : fmt::format(R"(; did you mean "{}"?)", meant)));
  }
  return std::string(country->code);
}

std::string spelled(const std::vector<std::string>& list) { return join(list, ","); }
std::string spelled(Nanos span) { return format_duration(span); }
std::string spelled(std::optional<Nanos> span) { return span ? format_duration(*span) : "auto"; }
std::string spelled(const auto& value) { return fmt::format("{}", value); }

template <class Value>
constexpr SettingType type_of() {
  if (std::same_as<Value, bool>) return SettingType::boolean;
  if (std::is_arithmetic_v<Value>) return SettingType::number;
  return std::same_as<Value, std::vector<std::string>> ? SettingType::list : SettingType::text;
}

template <auto member, auto parse>
constexpr SettingSpec setting(std::string_view name, std::string_view placeholder,
                              SettingGroup group, std::string_view help, unsigned traits = 0) {
  return {name,
          placeholder,
          group,
          help,
          type_of<decltype(parse(""))>(),
          [](Settings& settings, std::string_view text) { settings.*member = parse(text); },
          [](const Settings& settings) { return spelled(settings.*member); },
          traits};
}

using S = Settings;
using enum SettingGroup;
using setting_trait::inherited, setting_trait::is_path, setting_trait::secret,
    setting_trait::trusted_only;

// clang-format off
constexpr std::array specs{
    setting<&S::out, some_text>("out", "DIR", storage,
        "The folder that holds a folder for each run", inherited | is_path),
    setting<&S::name, any_text>("name", "NAME", run,
        "A name for the run; by default the program's"),
    SettingSpec{"tag", "NAME=VALUE", run,
        "Label the run, for \"jobwatt list\" and the account; give it once for each tag", SettingType::table,
        [](Settings& settings, std::string_view lines) { add_tag_lines(settings.tags, lines); },
        [](const Settings& settings) { return join(tag_assignments(settings.tags), "\n"); }},
    setting<&S::run_id, identifier>("run-id", "ID", run,
        "Wrappers with the same id make one run; by default from the launcher"),
    setting<&S::replace, truth>("replace", "", run,
        "Start --run-id afresh, and keep its earlier run as ID.1, ID.2 and so on"),
    setting<&S::rounds, count_from<1>>("rounds", "N", run,
        "Run the command this many times, for a mean and its confidence interval"),
    setting<&S::warmup_rounds, count_from<0>>("warmup-rounds", "N", run,
        "Rounds to run first and leave out of every figure"),
    setting<&S::quiet, truth>("quiet", "", run,
        "Print no summary or progress on standard error"),
    setting<&S::this_node, truth>("this-node", "", run,
        "In an allocation, measure only this node and this command's processes"),
    setting<&S::counters, counter_selectors>("counters", "SELECTORS", run,
        "Record only these of the job's own counters, as in 'dgemm:GEMM:kflops;*:*:flops'",
        inherited),
    setting<&S::parsec, truth>("parsec", "", run,
        "Record the properties of an unmodified PaRSEC program as counters", inherited),
    setting<&S::live, server_url>("live", "URL", run,
        "Forward each node's recording to the \"jobwatt serve\" at this address",
        inherited | trusted_only),
    setting<&S::tls_ca, any_text>("tls-ca", "FILE", run,
        "The certificate that vouches for an https server, if the system's do not",
        inherited | trusted_only | is_path),
    setting<&S::allow_control, truth>("allow-control", "", run,
        "Let \"jobwatt control\" park and wake the workers that the program registers"),
    setting<&S::socket_dir, any_text>("socket-dir", "DIR", run,
        "Where the wrappers of a node meet, if they share no network namespace", inherited | is_path),
    setting<&S::sync_period, period_value>("sync-period", "TIME", run,
        "How often the recording is forced to storage; a lost node lacks this much", inherited),
    setting<&S::period, period_or_auto>("period", "TIME", sensors,
        "Time between readings of every source; auto is 100ms for energy, 1s for resources",
        inherited),
    setting<&S::include_sources, pattern_list>("include-sources", "PATTERNS", sensors,
        "Read only these sources, such as powercap,nvml*", inherited),
    setting<&S::exclude_sources, pattern_list>("exclude-sources", "PATTERNS", sensors,
        "Do not read these sources", inherited),
    setting<&S::include_series, pattern_list>("include-series", "PATTERNS", sensors,
        "Record only these series, such as */energy", inherited),
    setting<&S::exclude_series, pattern_list>("exclude-series", "PATTERNS", sensors,
        "Do not record these series", inherited),
    setting<&S::profile, truth>("profile", "", sensors,
        "Sample the job's call stacks, to give its energy by function", inherited),
    setting<&S::meter_command, any_text>("meter-command", "COMMAND", sensors,
        "A shell command that prints lines of: name value unit", secret | trusted_only),
    setting<&S::node_name, identifier>("node-name", "NAME", sensors,
        "This node's name, where the host name is a container's"),
    setting<&S::sysfs, some_text>("sysfs", "DIR", sensors,
        "Where /sys is mounted", inherited | is_path),
    setting<&S::procfs, some_text>("procfs", "DIR", sensors,
        "Where the node's /proc is mounted", inherited | is_path),
    setting<&S::devfs, some_text>("devfs", "DIR", sensors,
        "Where /dev is mounted", inherited | is_path),
    setting<&S::site_dir, some_text>("site-dir", "DIR", sensors,
        "Where site mode has its sockets on this node", inherited | is_path),
    setting<&S::estimate, truth>("estimate", "", estimate,
        "Estimate CPU energy from utilisation where no sensor gives it", inherited),
    setting<&S::estimate_idle_watts, number_from<0>>("estimate-idle-watts", "W", estimate,
        "Estimate by a straight line in place of the CPU's curve, with this for an idle logical CPU", inherited),
    setting<&S::estimate_busy_watts, number_from<0>>("estimate-busy-watts", "W", estimate,
        "The same, with this for a busy one", inherited),
    setting<&S::estimate_range, number_from<1>>("estimate-range", "FACTOR", estimate,
        "The estimate's range is the estimate divided and multiplied by this, and not by the curve's", inherited),
    setting<&S::estimate_tdp, number_from<0>>("estimate-tdp", "W", estimate,
        "The thermal design power of one socket, for the estimate; 0 to look it up", inherited),
    setting<&S::gather_user, any_text>("gather-user", "USER", site,
        "Who owns gather-dir and the account; by default the SlurmUser, or else root"),
    setting<&S::hook_timeout, period_value>("hook-timeout", "TIME", site,
        "The longest that the scheduler waits for a prolog, an epilog or a finish"),
    setting<&S::start_wait, period_value>("start-wait", "TIME", site,
        "How long a job or a step waits for the first readings; a slower sensor lacks its start"),
    setting<&S::step_records, truth>("step-records", "", site,
        "Make records for each step, beside those of its job"),
    setting<&S::spool_max_mib, number_from<0>>("spool-max-mib", "MIB", site,
        "The most that recordings may take in a node's spool"),
    setting<&S::spool_max_days, number_from<0>>("spool-max-days", "DAYS", site,
        "How long an ended job's files stay in a node's spool, and in gather-dir"),
    setting<&S::gather_max_mib, number_from<0>>("gather-max-mib", "MIB", site,
        "The most that accounted jobs may take in gather-dir"),
    setting<&S::pue, number_from<1>>("pue", "FACTOR", factors,
        "Power usage effectiveness of the facility", inherited),
    setting<&S::overhead_watts, number_from<0>>("overhead-watts", "W", factors,
        "Power of each node that no sensor covers", inherited),
    setting<&S::carbon_intensity, number_from<0>>("carbon-intensity", "G", factors,
        "Grams of CO2e per kWh", inherited),
    setting<&S::country, country_code>("country", "COUNTRY", factors,
        "Take the CO2e per kWh from this country's yearly mean: FR, FRA or France", inherited),
    setting<&S::carbon_file, any_text>("carbon-file", "FILE", factors,
        "Take it from this file of hourly factors, by when the energy was drawn", inherited | is_path),
    setting<&S::price, number_from<0>>("price", "AMOUNT", factors,
        "Price per kWh", inherited),
    setting<&S::currency, some_text>("currency", "CODE", factors,
        "The currency of the price", inherited),
    setting<&S::rur_conf, any_text>("rur-conf", "FILE", plugins,
        "Run the plugins that this rur.conf enables", inherited | trusted_only | is_path),
    setting<&S::plugin_python, any_text>("plugin-python", "PROGRAM", plugins,
        "The interpreter for every plugin in Python; by default the one that it names, or python3",
        inherited | trusted_only | is_path),
    setting<&S::plugin_timeout, parse_timeout>("plugin-timeout", "TIME", plugins,
        "How long a plugin may take for one phase; 0 for no limit", inherited),
    setting<&S::gather_timeout, parse_timeout>("gather-timeout", "TIME", plugins,
        "How long to wait for what other nodes are staging; 0 for no limit", inherited),
    setting<&S::plugin_spool, any_text>("plugin-spool", "DIR", plugins,
        "Where plugins stage on each node; by default a private folder, or a site's /var/spool/RUR",
        inherited | trusted_only | is_path),
    setting<&S::gather_dir, any_text>("gather-dir", "DIR", plugins,
        "Where the nodes' lines are gathered and post-processed; by default in the run's folder",
        inherited | trusted_only | is_path),
    setting<&S::database, any_text>("database", "FILE|URL", accounting,
        "The account: an SQLite file or postgresql://HOST/NAME; by default the site's, or your own",
        secret | trusted_only | is_path),
    setting<&S::acct_spool, any_text>("acct-spool", "DIR", accounting,
        "Where jobs wait while the database is down; by default /var/lib/jobwatt/spool",
        trusted_only | is_path),
};
// clang-format on

static_assert(std::ranges::none_of(specs, [](const SettingSpec& spec) {
  return spec.has(secret) && spec.has(inherited);
}));

/// A secret setting that names a plain file, or a URL without a user or parameters, holds none.
bool may_hold_password(const SettingSpec& spec, std::string_view text) {
  if (!spec.has(secret) || text.empty()) return false;
  return !spec.has(is_path) || text.find_first_of("@=") != std::string_view::npos;
}

std::string toml_value(const SettingSpec& spec, const std::string& text) {
  if (spec.type == SettingType::text) return toml_string(text);
  if (spec.type != SettingType::list && spec.type != SettingType::table) return text;
  std::vector<std::string> items;
  for (const std::string_view item : split(text, spec.type == SettingType::list ? ',' : '\n'))
    items.push_back(toml_string(item));
  return '[' + join(items, ", ") + ']';
}

std::string toml_line(const SettingSpec& spec, const Settings& settings) {
  const std::string text = spec.format(settings);
  const std::string assignment = fmt::format("{} = {}", spec.name, toml_value(spec, text));
  // A default stays a comment: in a saved copy it would otherwise count as chosen.
  if (!settings.is_chosen(spec.name)) return "# " + assignment;
  const Origin origin = settings.origin(spec.name);
  const bool is_hidden = may_hold_password(spec, text) && origin.precedence != Precedence::flag;
  return fmt::format("{}  # from {}",
                     is_hidden ? fmt::format("# {} = (secret, not shown)", spec.name) : assignment,
                     printable(origin.place));
}

std::string toml_table(const PluginDeclaration& plugin) {
  std::string text = fmt::format("\n[{}.{}]  # from {}\n", plugin.is_output ? "outputs" : "plugins",
                                 plugin.name, printable(plugin.origin.place));
  const auto add = [&](std::string_view key, const std::string& value) {
    if (!value.empty()) text += fmt::format("{} = {}\n", key, toml_string(value));
  };
  add(plugin.is_output ? "output" : "stage", plugin.program);
  add("post", plugin.post);
  add("arg", plugin.arg);
  if (plugin.timeout) add("timeout", format_duration(*plugin.timeout));
  return plugin.enabled ? text : text + "enabled = false\n";
}

}  // namespace

Origin Settings::origin(std::string_view setting) const {
  const auto entry = origins.find(setting);
  return entry == origins.end() ? Origin{} : entry->second;
}

std::string SettingSpec::variable() const {
  std::string text = "JOBWATT_";
  for (const char c : name) text += c == '-' ? '_' : static_cast<char>(std::toupper(c));
  return text;
}

std::span<const SettingSpec> setting_specs() { return specs; }

const SettingSpec* find_setting(std::string_view name) {
  const auto* spec = std::ranges::find(specs, name, &SettingSpec::name);
  return spec == specs.end() ? nullptr : spec;
}

std::vector<std::string> setting_names() {
  std::vector<std::string> names;
  names.reserve(specs.size());
  for (const SettingSpec& spec : specs) names.emplace_back(spec.name);
  return names;
}

void apply_setting(Settings& settings, const SettingSpec& spec, std::string_view text,
                   const Origin& origin) {
  try {
    spec.assign(settings, text);
  } catch (const UsageError& expected) {
    const std::string shown =
        may_hold_password(spec, text) ? "..." : printable(text.substr(0, 400));
    throw UsageError(fmt::format(R"({}: {} cannot be "{}"; it takes {})", origin.place, spec.name,
                                 shown, expected.what()));
  }
  settings.origins.insert_or_assign(std::string(spec.name), origin);
}

void settle_carbon_settings(Settings& settings) {
  const auto strength = [&](std::string_view name) {
    const Origin origin = settings.origin(name);
    return std::pair(origin.precedence, !origin.site_wide);
  };
  for (const auto* name = carbon_settings.begin(); name != carbon_settings.end(); ++name) {
    if (std::all_of(name, carbon_settings.end(),
                    [&](auto later) { return strength(later) <= strength(*name); }))
      continue;
    const SettingSpec& spec = *find_setting(*name);
    spec.assign(settings, spec.format(Settings{}));
    settings.origins.erase(std::string(*name));
  }
}

std::map<std::string, std::string> format_settings(const Settings& settings) {
  std::map<std::string, std::string> values;
  for (const SettingSpec& spec : specs) {
    const std::string text = spec.format(settings);
    values.emplace(spec.name, !spec.is_recorded() && !text.empty() ? "(not recorded)" : text);
  }
  return values;
}

Settings restore_settings(const std::map<std::string, std::string>& values,
                          const std::vector<std::string>& chosen) {
  Settings settings;
  for (const auto& [name, text] : values) {
    const SettingSpec* spec = find_setting(name);
    if (!spec || !spec->is_recorded()) continue;
    try {
      spec->assign(settings, text);
    } catch (const UsageError&) {
      continue;
    }
    if (std::ranges::count(chosen, name) > 0) {
      settings.origins.emplace(name, Origin{Precedence::recorded, "recorded"});
    }
  }
  return settings;
}

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted +=
        c < ' ' || c == 0x7f ? fmt::format("\\u{:04x}", c) : std::string(1, static_cast<char>(c));
  }
  return quoted + '"';
}

std::string to_toml(const Settings& settings) {
  std::string text;
  for (const SettingSpec& spec : specs) {
    text +=
        fmt::format("{}# {}\n{}\n", text.empty() ? "" : "\n", spec.help, toml_line(spec, settings));
  }
  for (const PluginDeclaration& plugin : settings.plugins) text += toml_table(plugin);
  for (const CpuCalibration& cpu : settings.calibrations) text += '\n' + to_toml(cpu);
  return text;
}

}  // namespace jobwatt
