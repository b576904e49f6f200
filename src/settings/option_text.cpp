#include "settings/option_text.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "settings/loading.hpp"

namespace jobwatt {
namespace {

struct TypedOption {
  std::string name;
  std::optional<std::string> value;
};

bool is_of_type(std::string_view name, SettingType type) {
  const SettingSpec* spec = find_setting(name);
  return spec != nullptr && spec->type == type;
}

bool is_switch(std::string_view name) {
  return is_of_type(name.substr(name.starts_with("no-") ? 3 : 0), SettingType::boolean);
}

std::vector<TypedOption> split_options(std::string text) {
  std::ranges::replace(text, ',', ' ');
  std::vector<TypedOption> options;
  std::string_view rest = text;
  for (std::string_view word = take_word(rest); !word.empty(); word = take_word(rest)) {
    const bool is_name = word.starts_with("--") || contains(word, "=") || is_switch(word);
    if (!is_name && !options.empty()) {
      TypedOption& last = options.back();
      if (!last.value && !is_switch(last.name)) {
        last.value = word;
        continue;
      }
      if (is_of_type(last.name, SettingType::list)) {
        *last.value += fmt::format(",{}", word);
        continue;
      }
    }
    if (word == "on") continue;
    if (word.starts_with("--")) word.remove_prefix(2);
    const auto equals = word.find('=');
    options.push_back({std::string(word.substr(0, equals))});
    if (equals != std::string_view::npos) options.back().value = word.substr(equals + 1);
  }
  return options;
}

void add_option(SettingInputs& inputs, const TypedOption& option) {
  if (is_switch(option.name) && !option.value) {
    const bool off = option.name.starts_with("no-");
    inputs.flags.emplace_back(option.name.substr(off ? 3 : 0), off ? "false" : "true");
  } else if (option.name != "config" && !find_setting(option.name)) {
    throw UsageError(fmt::format(R"(there is no setting "{}"; did you mean "{}"?)",
                                 printable(option.name), nearest(option.name, setting_names())));
  } else if (!option.value) {
    throw UsageError(option.name + " needs a value");
  } else if (option.name == "config") {
    inputs.config_file = option.value;
  } else {
    inputs.flags.emplace_back(option.name, *option.value);
  }
}

}  // namespace

LenientSettings load_settings_leniently(std::string_view options, const Environment& environment,
                                        void (*check)(const Settings&)) {
  LenientSettings result;
  SettingInputs accepted{.environment = environment};
  const auto attempt = [&](const SettingInputs& inputs) {
    Settings settings = load_settings(inputs);
    check(settings);
    result.settings = std::move(settings);
    accepted = inputs;
  };
  try {
    attempt(accepted);
  } catch (const UsageError& error) {
    result.problems.push_back(fmt::format("{}; files and variables are ignored", error.what()));
    accepted = {.reads_files = false};
  }
  for (const TypedOption& option : split_options(std::string(options))) {
    try {
      SettingInputs inputs = accepted;
      add_option(inputs, option);
      attempt(inputs);
    } catch (const UsageError& error) {
      result.problems.push_back(fmt::format("--jobwatt: {}; that option is ignored", error.what()));
    }
  }
  return result;
}

}  // namespace jobwatt
