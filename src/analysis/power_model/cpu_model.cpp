#include "analysis/power_model/cpu_model.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "base/text.hpp"

namespace jobwatt::analysis {
namespace {

constexpr std::string_view tdp_table =
#include "cpu-tdp.csv.inc"
    ;

/// The first that a name has is its family. tools/make_tables.py makes the same keys.
constexpr auto cpu_families =
    std::to_array<std::string_view>({"threadripper", "epyc", "ryzen", "xeon", "opteron", "pentium",
                                     "celeron", "atom", "athlon", "phenom", "core"});

bool is_digit(unsigned char letter) { return std::isdigit(letter) != 0; }

/// In lower case, with "2620v3" as two.
std::vector<std::string> words_in_name(std::string_view name) {
  std::string text = lower_case(name.substr(0, name.find('@')));
  std::ranges::replace_if(
      text, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
  std::vector<std::string> words;
  std::string_view rest = text;
  for (auto word = take_word(rest); !word.empty(); word = take_word(rest)) {
    const bool has_version =
        word.size() > 5 && word[word.size() - 2] == 'v' && is_digit(word.back());
    words.emplace_back(word.substr(0, word.size() - (has_version ? 2 : 0)));
    if (has_version) words.emplace_back(word.substr(word.size() - 2));
  }
  return words;
}

bool is_core_count(const std::string& number, const std::string& next) {
  return (next == "core" || next == "cores") && parse_integer<int>(number).has_value();
}

/// What a laptop's chip with this suffix is usually held to.
std::optional<double> laptop_tdp(std::string_view key) {
  constexpr auto suffixes = std::to_array<std::pair<std::string_view, double>>({{"hx", 55},
                                                                                {"hs", 35},
                                                                                {"hk", 45},
                                                                                {"hq", 45},
                                                                                {"h", 45},
                                                                                {"p", 28},
                                                                                {"u", 15},
                                                                                {"v", 17},
                                                                                {"y", 7}});
  for (const auto& [suffix, watts] : suffixes) {
    if (key.ends_with(suffix)) return watts;
  }
  return std::nullopt;
}

}  // namespace

std::string_view to_string(CpuClass kind) {
  constexpr std::array names{"server", "older-server", "client", "other"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string cpu_key(std::string_view name) {
  std::vector<std::string> words = words_in_name(name);
  constexpr std::array metals{"bronze", "silver", "gold", "platinum"};
  if (!words.empty() && std::ranges::count(metals, words.front()) > 0) words.front() = "xeon";
  // What follows is the count of cores, or the graphics: "with Radeon 780M", "w/ Radeon 780M".
  words.erase(std::ranges::adjacent_find(words,
                                         [](const std::string& word, const std::string& next) {
                                           return is_core_count(word, next) || word == "with" ||
                                                  next == "radeon";
                                         }),
              words.end());
  const auto* family = std::ranges::find_first_of(cpu_families, words);
  std::erase_if(words, [](const std::string& word) {
    return std::ranges::none_of(word, is_digit) || word == "0" || word.ends_with("th");
  });
  if (words.empty()) return "";
  if (family != cpu_families.end()) return std::string(*family) + ' ' + join(words, " ");
  // People leave out the family of "i7-8700" and "E5-2620 v3".
  if (words[0].size() != 2 || words.size() == 1 || !contains("ie", words[0].substr(0, 1)))
    return "";
  return (words[0][0] == 'i' ? "core " : "xeon ") + join(words, " ");
}

bool is_same_cpu(std::string_view one, std::string_view other) {
  const std::string key = cpu_key(one);
  return key.empty() ? lower_case(trim(one)) == lower_case(trim(other)) : key == cpu_key(other);
}

CpuClass cpu_class(std::string_view name) {
  const std::string key = cpu_key(name);
  std::string_view rest = key;
  const std::string_view family = take_word(rest);
  const std::string_view model = take_word(rest);
  const std::vector<std::string> words = words_in_name(name);
  const auto has = [&](const char* word) { return std::ranges::count(words, word) > 0; };
  if (family == "epyc" || family == "threadripper") return CpuClass::server;
  if (family == "opteron") return CpuClass::older_server;
  if (family != "xeon") {
    const bool is_small_intel =
        has("intel") && std::ranges::any_of(words, [](const std::string& word) {
          return word.starts_with('n') && parse_integer(word.substr(1));
        });
    return !family.empty() || is_small_intel ? CpuClass::client : CpuClass::other;
  }
  if (model == "e3" || has("e")) return CpuClass::client;
  // The second digit of a Xeon Scalable is its generation, and Ice Lake is the third.
  const bool is_scalable = model.size() >= 4 && std::ranges::all_of(model.substr(0, 4), is_digit) &&
                           !has("w") && !has("d");
  const bool is_recent = (is_scalable && model[1] >= '3') || (model.size() == 2 && model[0] == 'w');
  return is_recent ? CpuClass::server : CpuClass::older_server;
}

std::optional<int> cores_in_name(std::string_view name) {
  const std::vector<std::string> words = words_in_name(name);
  const auto count = std::ranges::adjacent_find(words, is_core_count);
  const int cores = count == words.end() ? 0 : *parse_integer<int>(*count);
  return cores > 0 && cores <= 4096 ? std::optional(cores) : std::nullopt;
}

std::optional<double> listed_tdp(std::string_view name) {
  const std::string key = cpu_key(name);
  const std::size_t place = tdp_table.find('\n' + key + ',');
  if (place == std::string_view::npos) return std::nullopt;
  std::string_view rest = tdp_table.substr(place + key.size() + 2);
  const std::optional<double> watts = parse_real(take_line(rest));
  // For some laptops the table has the power of a short boost.
  const std::optional<double> usual = key.starts_with("core") ? laptop_tdp(key) : std::nullopt;
  return usual >= 15 && watts > 2.1 * *usual ? std::nullopt : watts;
}

std::optional<double> typical_tdp(std::string_view name, std::optional<int> cores) {
  const CpuClass kind = cpu_class(name);
  if (kind == CpuClass::client) {
    const std::string key = cpu_key(name);
    if (key.empty()) return 7;  // Intel's N100 and its like
    if (key.ends_with('h') && contains(lower_case(name), "ultra")) return 28;
    if (const auto watts = laptop_tdp(key)) return watts;
    if (contains(lower_case(name), "ryzen ai")) return 28;
    if (key.ends_with('t') || key.ends_with("te") || key.ends_with("ge")) return 35;
    return contains(key.substr(key.rfind(' ')), "k") || contains(key.substr(key.rfind(' ')), "x")
               ? 125
               : 65;
  }
  if (!cores) return std::nullopt;
  return kind == CpuClass::other ? 3.0 * *cores : 45 * std::sqrt(*cores);
}

}  // namespace jobwatt::analysis
