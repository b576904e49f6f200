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
        "The folder in which runs are saved", inherited | is_path),
    setting<&S::name, any_text>("name", "NAME", run,
        "A name for the run (default: the program's name)"),
    SettingSpec{"tag", "NAME=VALUE", run,
        "Label the run, for \"jobwatt list\" and the account; repeat it for more tags", SettingType::table,
        [](Settings& settings, std::string_view lines) { add_tag_lines(settings.tags, lines); },
        [](const Settings& settings) { return join(tag_assignments(settings.tags), "\n"); }},
    setting<&S::run_id, identifier>("run-id", "ID", run,
        "The run's id; commands with the same id make one run (default: from the launcher, or a new id)"),
    setting<&S::replace, truth>("replace", "", run,
        "Reuse --run-id for a new run, and keep the earlier one as ID.1, ID.2 and so on"),
    setting<&S::rounds, count_from<1>>("rounds", "N", run,
        "Run the command N times, for a mean with a confidence interval"),
    setting<&S::warmup_rounds, count_from<0>>("warmup-rounds", "N", run,
        "First run the command N times without counting it"),
    setting<&S::quiet, truth>("quiet", "", run,
        "Print no summary or progress on standard error"),
    setting<&S::this_node, truth>("this-node", "", run,
        "In a Slurm allocation, measure only this node and this command's processes"),
    setting<&S::counters, counter_selectors>("counters", "SELECTORS", run,
        "Record only these of the job's own counters, as in 'dgemm:GEMM:kflops;*:*:flops'",
        inherited),
    setting<&S::parsec, truth>("parsec", "", run,
        "Record the properties of an unmodified PaRSEC program as counters", inherited),
    setting<&S::live, server_url>("live", "URL", run,
        "Send the readings to the \"jobwatt serve\" at this address while the job runs",
        inherited | trusted_only),
    setting<&S::tls_ca, any_text>("tls-ca", "FILE", run,
        "The CA certificate for an HTTPS server that the system does not trust",
        inherited | trusted_only | is_path),
    setting<&S::allow_control, truth>("allow-control", "", run,
        "Let \"jobwatt control\" park and wake the workers that the program registers"),
    setting<&S::socket_dir, any_text>("socket-dir", "DIR", run,
        "A shared folder for jobwatt's sockets, if a node's ranks are in separate network namespaces", inherited | is_path),
    setting<&S::sync_period, period_value>("sync-period", "TIME", run,
        "How often the recording is flushed to storage; a node that crashes loses up to this much", inherited),
    setting<&S::period, period_or_auto>("period", "TIME", sensors,
        "Time between sensor readings; auto means 100ms for energy and 1s for resources",
        inherited),
    setting<&S::include_sources, pattern_list>("include-sources", "PATTERNS", sensors,
        "Read only these sources, as in powercap,nvml*", inherited),
    setting<&S::exclude_sources, pattern_list>("exclude-sources", "PATTERNS", sensors,
        "Do not read these sources", inherited),
    setting<&S::include_series, pattern_list>("include-series", "PATTERNS", sensors,
        "Record only these series, as in */energy", inherited),
    setting<&S::exclude_series, pattern_list>("exclude-series", "PATTERNS", sensors,
        "Do not record these series", inherited),
    setting<&S::profile, truth>("profile", "", sensors,
        "Sample call stacks, to show energy by function", inherited),
    setting<&S::meter_command, any_text>("meter-command", "COMMAND", sensors,
        "Read an external meter with this shell command, which prints lines of \"name value unit\"", secret | trusted_only),
    setting<&S::node_name, identifier>("node-name", "NAME", sensors,
        "The name to record for this node, such as the host's name inside a container"),
    setting<&S::sysfs, some_text>("sysfs", "DIR", sensors,
        "Where /sys is mounted", inherited | is_path),
    setting<&S::procfs, some_text>("procfs", "DIR", sensors,
        "Where the node's /proc is mounted", inherited | is_path),
    setting<&S::devfs, some_text>("devfs", "DIR", sensors,
        "Where /dev is mounted", inherited | is_path),
    setting<&S::site_dir, some_text>("site-dir", "DIR", sensors,
        "The folder of site mode's sockets on this node", inherited | is_path),
    setting<&S::estimate, truth>("estimate", "", estimate,
        "Estimate CPU energy from CPU load where no sensor measures it", inherited),
    setting<&S::estimate_idle_watts, number_from<0>>("estimate-idle-watts", "W", estimate,
        "Power of an idle logical CPU; setting this replaces the CPU's power curve with a straight line", inherited),
    setting<&S::estimate_busy_watts, number_from<0>>("estimate-busy-watts", "W", estimate,
        "Power of a busy logical CPU, for the same straight line", inherited),
    setting<&S::estimate_range, number_from<1>>("estimate-range", "FACTOR", estimate,
        "Set the estimate's range to the estimate divided and multiplied by this, instead of the power curve's own range", inherited),
    setting<&S::estimate_tdp, number_from<0>>("estimate-tdp", "W", estimate,
        "The thermal design power (TDP) of one socket; 0 looks it up", inherited),
    setting<&S::gather_user, any_text>("gather-user", "USER", site,
        "The user who owns gather-dir and the account (default: Slurm's SlurmUser, or else root)"),
    setting<&S::hook_timeout, period_value>("hook-timeout", "TIME", site,
        "How long the scheduler waits at most for a prolog, epilog or finish hook"),
    setting<&S::start_wait, period_value>("start-wait", "TIME", site,
        "How long a job or step waits for the first readings; a slower sensor misses the job's start"),
    setting<&S::step_records, truth>("step-records", "", site,
        "Write records for each step as well as for the job"),
    setting<&S::spool_max_mib, number_from<0>>("spool-max-mib", "MIB", site,
        "The size limit for recordings in a node's spool"),
    setting<&S::spool_max_days, number_from<0>>("spool-max-days", "DAYS", site,
        "How long a finished job's files are kept in a node's spool and in gather-dir"),
    setting<&S::gather_max_mib, number_from<0>>("gather-max-mib", "MIB", site,
        "The size limit in gather-dir for jobs that are already in the account"),
    setting<&S::pue, number_from<1>>("pue", "FACTOR", factors,
        "The data centre's power usage effectiveness (PUE), by which the energy is multiplied", inherited),
    setting<&S::overhead_watts, number_from<0>>("overhead-watts", "W", factors,
        "Add this power for each node, for hardware that no sensor covers", inherited),
    setting<&S::carbon_intensity, number_from<0>>("carbon-intensity", "G", factors,
        "The electricity's grams of CO2e per kWh", inherited),
    setting<&S::country, country_code>("country", "COUNTRY", factors,
        "Use this country's yearly mean CO2e per kWh, as in FR, FRA or France", inherited),
    setting<&S::carbon_file, any_text>("carbon-file", "FILE", factors,
        "Use the hourly CO2e per kWh in this file, weighted by when the job drew its energy", inherited | is_path),
    setting<&S::price, number_from<0>>("price", "AMOUNT", factors,
        "The price of a kWh", inherited),
    setting<&S::currency, some_text>("currency", "CODE", factors,
        "The currency of the price", inherited),
    setting<&S::rur_conf, any_text>("rur-conf", "FILE", plugins,
        "Run the plugins that this rur.conf enables", inherited | trusted_only | is_path),
    setting<&S::plugin_python, any_text>("plugin-python", "PROGRAM", plugins,
        "The interpreter for all Python plugins (default: the one that a plugin names, or python3)",
        inherited | trusted_only | is_path),
    setting<&S::plugin_timeout, parse_timeout>("plugin-timeout", "TIME", plugins,
        "The timeout for each phase of a plugin; 0 means none", inherited),
    setting<&S::gather_timeout, parse_timeout>("gather-timeout", "TIME", plugins,
        "How long to wait for the plugins of other nodes; 0 means no limit", inherited),
    setting<&S::plugin_spool, any_text>("plugin-spool", "DIR", plugins,
        "The folder for plugins' staging files on each node (default: a private folder, or /var/spool/RUR in site mode)",
        inherited | trusted_only | is_path),
    setting<&S::gather_dir, any_text>("gather-dir", "DIR", plugins,
        "The shared folder in which the nodes' results are gathered and post-processed (default: in the run's folder)",
        inherited | trusted_only | is_path),
    setting<&S::database, any_text>("database", "FILE|URL", accounting,
        "The account's SQLite file, or postgresql://HOST/NAME (default: the site's account, or else your own)",
        secret | trusted_only | is_path),
    setting<&S::acct_spool, any_text>("acct-spool", "DIR", accounting,
        "The folder in which jobs are queued while the database is down (default: /var/lib/jobwatt/spool)",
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
