#include "compat/perun/command/configuration.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "compat/perun/files/views.hpp"
#include "settings/ini_file.hpp"

namespace jobwatt::compat::perun {
namespace {

using Kind = PerunOption::Kind;

constexpr std::string_view metric_types =
    "runtime power cpu_power gpu_power dram_power other_power cpu_util gpu_util other_util "
    "dram_mem gpu_mem other_memory net_read net_write disk_read disk_write energy cpu_energy "
    "gpu_energy dram_energy other_energy cpu_clock gpu_clock n_runs money co2";

// clang-format off
constexpr auto all_options = std::to_array<PerunOption>({
    {"post-processing", "power_overhead", "0", Kind::amount, "Watts to add to each node"},
    {"post-processing", "pue", "1.0", Kind::factor, "Multiplies the energy of a round"},
    {"post-processing", "emissions_factor", "230.0", Kind::amount, "Grams of CO2e per kWh"},
    {"post-processing", "price_factor", "0.2678", Kind::amount, "Price per kWh"},
    {"post-processing", "price_unit", "€", Kind::text, "The currency of the price"},
    {"monitor", "sampling_period", "1", Kind::seconds, "Seconds between readings"},
    {"monitor", "queue_timeout", "60", Kind::amount, "Seconds that rank 0 waits for other ranks"},
    {"monitor", "include_backends", "", Kind::patterns, "Read only these back ends"},
    {"monitor", "include_sensors", "", Kind::patterns, "Keep only sensors that begin with these regular expressions"},
    {"monitor", "exclude_backends", "", Kind::patterns, "Do not read these back ends"},
    {"monitor", "exclude_sensors", "", Kind::patterns, "Leave these sensors out"},
    {"output", "app_name", nullptr, Kind::text, "Names the files; by default the script's name"},
    {"output", "run_id", nullptr, Kind::text, "By default the date and time; SLURM is the job's id"},
    {"output", "format", "text", Kind::choice, "Written beside the HDF5 file", "text json hdf5 pickle csv bench"},
    {"output", "data_out", "./perun_results", Kind::text, "The folder for the files"},
    {"benchmarking", "rounds", "1", Kind::rounds, "Run the application this many times"},
    {"benchmarking", "warmup_rounds", "0", Kind::count, "Rounds to run first, unmeasured"},
    {"benchmarking", "metrics", "runtime,energy", Kind::metrics, "The run's metrics in the bench format"},
    {"benchmarking", "region_metrics", "runtime,power", Kind::metrics, "The regions' metrics in the bench format"},
    {"benchmarking", "group_by", nullptr, Kind::choice, "", "host device"},
    {"benchmarking", "metric_stats", nullptr, Kind::text},
    {"benchmarking.units", "joule", "k", Kind::prefix},
    {"benchmarking.units", "second", "", Kind::prefix},
    {"benchmarking.units", "percent", "", Kind::prefix},
    {"benchmarking.units", "watt", "", Kind::prefix},
    {"benchmarking.units", "byte", "G", Kind::prefix},
    {"debug", "log_lvl", "WARNING", Kind::choice, "", "DEBUG INFO WARN WARNING ERROR CRITICAL"},
    {"debug", "log_file", nullptr, Kind::text},
});
// clang-format on

/// Only perun 1.0's own reports use these, so they are passed on if they were given.
bool is_passed_on(const PerunOption& option) {
  return option.key == "group_by" || option.key == "metric_stats";
}

bool is_among(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, ' '), word) > 0;
}

/// What the option takes, unless that is what it got.
std::optional<std::string> expectation(const PerunOption& option, const std::string& value) {
  const auto unless = [](bool holds, const std::string& what) {
    return holds ? std::nullopt : std::optional(what);
  };
  const auto number = [&](double least, double most) {
    const std::optional<double> real = parse_real(value);
    return unless(
        real >= least && real <= most,
        fmt::format("a number from {} to {}, with a decimal point and no unit", least, most));
  };
  const auto whole = [&](int least) {
    const std::optional<int> count = parse_integer<int>(value);
    return unless(count >= least && count <= 1'000'000,
                  fmt::format("a whole number from {}", least));
  };
  const auto is_metric = [](std::string_view word) { return is_among(word, metric_types); };
  switch (option.kind) {
    case Kind::amount:
      return number(0, 1e9);
    case Kind::factor:
      return number(1, 1e9);
    case Kind::seconds:
      return number(0.001, 3600);
    case Kind::count:
      return whole(0);
    case Kind::rounds:
      return whole(1);
    case Kind::metrics:
      return unless(std::ranges::all_of(split(value, ','), is_metric),
                    fmt::format("some of: {}", metric_types));
    case Kind::prefix:
      return unless(magnitude_of(value).has_value(), "nothing, or one of: p n µ m k M G T");
    case Kind::choice:
      return unless(is_among(value, option.choices), fmt::format("one of: {}", option.choices));
    default:
      return std::nullopt;
  }
}

/// As perun would have to be given it.
std::string plain_value(const PerunOption& option, std::string_view value) {
  value = trim(value);
  if (value.size() > 1 && value.front() == value.back() && contains("\"'", value.substr(0, 1))) {
    value = value.substr(1, value.size() - 2);
  }
  if (option.kind == Kind::patterns && lower_case(value) == "none") return "";
  for (const std::string_view choice : split(option.choices, ' ')) {
    if (lower_case(choice) == lower_case(value)) return std::string(choice);
  }
  if (option.kind != Kind::metrics) return std::string(value);
  std::string list = lower_case(value);
  std::ranges::replace(list, ',', ' ');
  std::vector<std::string> words;
  for (std::string_view rest = list; !trim(rest).empty();) words.emplace_back(take_word(rest));
  return join(words, ",");
}

std::string nearest_key(std::string_view key) {
  std::vector<std::string> keys;
  for (const PerunOption& option : all_options) keys.emplace_back(option.key);
  return nearest(key, keys);
}

}  // namespace

std::span<const PerunOption> options() { return all_options; }

const PerunOption* find_option(std::string_view key) {
  std::string name = lower_case(key);
  std::ranges::replace(name, '-', '_');
  // perun's flags for these two are not named as its keys are.
  if (name == "emission_factor") name = "emissions_factor";
  if (name == "bench_metrics") name = "metrics";
  const auto* option = std::ranges::find(all_options, name, &PerunOption::key);
  return option == all_options.end() ? nullptr : option;
}

Configuration::Configuration(const std::optional<std::string>& file, const Environment& environment,
                             const std::vector<Choice>& flags) {
  std::error_code unknown_state;
  const std::string users = environment.text("HOME") + "/.config/perun.ini";
  if (environment.has("HOME") && fs::exists(users, unknown_state)) read_file(users);
  const std::string local = file.value_or("./.perun.ini");
  if (fs::path(local).lexically_normal() != ".perun.ini" || fs::exists(local, unknown_state)) {
    read_file(local);
  }
  for (const auto& [name, value] : environment.variables) {
    if (name.starts_with("PERUN_") && find_option(name.substr(6)) != nullptr)
      choose({name.substr(6), value, name});
  }
  for (const Choice& flag : flags) choose(flag);
  for (const auto& [name, choice] : chosen_) {
    if (const auto expected = expectation(*find_option(name), choice.value)) {
      throw UsageError(fmt::format(R"({}: {} cannot be "{}"; it takes {})", choice.place, name,
                                   printable(choice.value), *expected));
    }
  }
}

void Configuration::read_file(const std::string& path) {
  const IniFile file = read_ini_file(path);
  for (const IniEntry& entry : file.entries) {
    const PerunOption* option = find_option(entry.key);
    if (option && entry.is_in(option->section)) {
      choose({entry.key, entry.value.value_or(""), entry.place});
    } else if (option) {
      print_message(fmt::format("{}: {} is ignored, as in perun, because it is not under [{}]",
                                entry.place, option->key, option->section));
    } else if (!entry.is_in("DEFAULT")) {
      print_message(
          fmt::format(R"({}: perun has no setting "{}", so it is ignored; did you mean "{}"?)",
                      entry.place, printable(entry.key), nearest_key(entry.key)));
    }
  }
}

void Configuration::choose(Choice choice) {
  const PerunOption* option = find_option(choice.key);
  if (option == nullptr) {
    throw UsageError(fmt::format(R"({}: perun has no setting "{}"; did you mean "{}"?)",
                                 choice.place, printable(choice.key), nearest_key(choice.key)));
  }
  choice.key = option->key;
  choice.value = plain_value(*option, choice.value);
  if (choice.value.empty() && option->kind != Kind::prefix) {
    chosen_.erase(choice.key);
  } else {
    chosen_[choice.key] = choice;
  }
}

std::string Configuration::text(std::string_view key) const {
  if (const auto choice = chosen_.find(key); choice != chosen_.end()) return choice->second.value;
  const char* default_value = find_option(key)->default_value;
  return default_value == nullptr ? "" : default_value;
}

double Configuration::number(std::string_view key) const {
  return parse_real(text(key)).value_or(0);
}

std::string Configuration::place(std::string_view key) const {
  const auto choice = chosen_.find(key);
  return choice == chosen_.end() ? "perun's default" : choice->second.place;
}

std::string Configuration::ini() const {
  std::string lines;
  std::string_view section;
  for (const PerunOption& option : all_options) {
    const bool has_value = option.default_value != nullptr || chosen_.contains(option.key);
    if (!has_value && is_passed_on(option)) continue;
    if (std::exchange(section, option.section) != option.section) {
      lines += fmt::format("{}[{}]\n", lines.empty() ? "" : "\n", section);
    }
    lines += fmt::format("{}{}", option.key, has_value ? " = " : "");
    for (const char letter : text(option.key)) {
      lines += letter;
      if (letter == '%') lines += '%';
      if (letter == '\n') lines += '\t';
    }
    lines += '\n';
  }
  return lines + '\n';
}

Metadata Configuration::metadata() const {
  Metadata all;
  for (const PerunOption& option : all_options) {
    if (is_passed_on(option) && !chosen_.contains(option.key)) continue;
    all[fmt::format("{}.{}", option.section, option.key)] = text(option.key);
  }
  return all;
}

}  // namespace jobwatt::compat::perun
