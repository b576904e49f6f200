#include "run/tune/grid.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/tags.hpp"
#include "base/text.hpp"

namespace jobwatt::run::tune {
namespace {

constexpr std::size_t most_knobs = 16;
constexpr std::size_t most_knob_values = 100;
constexpr std::size_t most_settings = 10'000;

bool is_variable_name(std::string_view name) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name.front())) == 0 &&
         std::ranges::all_of(name, is_allowed);
}

std::vector<std::string> split_values(std::string_view list) {
  std::vector<std::string> values;
  for (const std::string_view field : split(list, ',')) {
    if (!values.empty() && values.back().ends_with('\\')) {
      values.back().back() = ',';
      values.back() += field;
    } else {
      values.emplace_back(field);
    }
  }
  for (std::string& value : values) value = std::string(trim(value));
  return values;
}

}  // namespace

Knob Knob::parse(std::string_view text) try {
  const std::size_t equals = std::min(text.find('='), text.size());
  Knob knob{std::string(trim(text.substr(0, equals))),
            split_values(text.substr(std::min(equals + 1, text.size())))};
  if (!is_variable_name(knob.name) || knob.values.empty() || contains(text, "\n"))
    throw UsageError(
        "a name of letters, digits and underscores, and its values, as in OMP_NUM_THREADS=1,2,4");
  if (knob.values.size() > most_knob_values)
    throw UsageError(fmt::format("up to {} values", most_knob_values));
  if (std::set(knob.values.begin(), knob.values.end()).size() < knob.values.size())
    throw UsageError("each value once");
  Tags of_a_trial;
  for (const std::string& value : knob.values) add_tag_lines(of_a_trial, knob.name + '=' + value);
  return knob;
} catch (const UsageError& expected) {
  throw UsageError(fmt::format(R"(--vary cannot be "{}"; it takes {})",
                               printable(text.substr(0, 400)), expected.what()));
}

Grid::Grid(std::vector<Knob> knobs) : knobs_(std::move(knobs)) {
  if (knobs_.size() > most_knobs)
    throw UsageError(fmt::format("--vary can be given up to {} times", most_knobs));
  for (const Knob& knob : knobs_) {
    if (std::ranges::count(knobs_, knob.name, &Knob::name) > 1)
      throw UsageError(
          fmt::format("--vary names {} twice; give all its values at once", knob.name));
    strides_.push_back(size_);
    size_ *= knob.values.size();
    if (size_ > most_settings)
      throw UsageError(
          fmt::format("--vary makes more than {} settings; give fewer values", most_settings));
  }
}

Setting Grid::setting_of(const std::vector<std::size_t>& indices) const {
  Setting setting = 0;
  for (std::size_t knob = 0; knob < knobs_.size(); ++knob)
    setting += indices[knob] * strides_[knob];
  return setting;
}

std::string Grid::describe(Setting setting) const {
  std::vector<std::string> words;
  for (std::size_t knob = 0; knob < knobs_.size(); ++knob) {
    const std::string& own = value(setting, knob);
    words.push_back(knobs_[knob].name + (own.empty() ? " unset" : '=' + shell_words({own})));
  }
  return join(words, " ");
}

std::vector<std::string> Grid::command_for(Setting setting,
                                           std::vector<std::string> command) const {
  for (std::string& word : command) {
    for (std::size_t at = 0; (at = word.find('{', at)) != std::string::npos;) {
      const std::size_t end = word.find('}', at);
      const auto knob = std::ranges::find(
          knobs_, std::string_view(word).substr(at + 1, end - at - 1), &Knob::name);
      if (end == std::string::npos || knob == knobs_.end() || (at > 0 && word[at - 1] == '$')) {
        ++at;
        continue;
      }
      const std::string& own = value(setting, knob - knobs_.begin());
      word.replace(at, end + 1 - at, own);
      at += own.size();
    }
  }
  return command;
}

}  // namespace jobwatt::run::tune
