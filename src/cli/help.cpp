#include "cli/help.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "views/report/wrapping.hpp"

namespace jobwatt::cli {
namespace {

using HelpRows = std::vector<std::vector<std::string>>;

/// Under their sections' titles, in one column throughout.
std::string list_commands(const std::vector<Command>& commands, std::string_view family) {
  std::size_t width = 0;
  for (const Command& command : commands) width = std::max(width, command.name.size());
  std::string text;
  std::string_view section;
  for (const Command& command : commands) {
    if (command.summary.empty() || !command.name.starts_with(family)) continue;
    if (command.section != section) text += fmt::format("\n{}:\n", section = command.section);
    text += views::wrap(fmt::format("  {:<{}}  ", command.name, width), command.summary);
  }
  return text;
}

std::string examples_of(const Command& command) {
  std::string text = contains(command.example, "\n") ? "\nExamples:\n" : "\nExample:\n";
  for (const std::string_view line : split(command.example, '\n'))
    text += fmt::format("  {}\n", line);
  return text;
}

std::string description_of(const Command& command) {
  std::string text = command.description.empty() ? "" : "\n";
  for (const std::string_view line : split(command.description, '\n'))
    text += line.starts_with(' ') ? fmt::format("{}\n", line) : views::wrap("", line);
  return text;
}

}  // namespace

std::string_view group_title(SettingGroup group) {
  switch (group) {
    case SettingGroup::sensors:
      return "Sensors";
    case SettingGroup::estimate:
      return "The estimate, where no sensor gives CPU energy";
    case SettingGroup::site:
      return "Site mode";
    case SettingGroup::factors:
      return "Cost and carbon footprint";
    case SettingGroup::plugins:
      return "Plugins";
    default:
      return "";
  }
}

std::vector<OptionSection> option_sections(const Command& command) {
  OptionSection common{"Common options"};
  OptionSection other{command.common.empty() ? "Options" : "Other options"};
  std::map<SettingGroup, OptionSection> groups;
  const auto place = [&](const Option& option) {
    return std::ranges::find(command.common, option.name);
  };
  const auto add = [&](Option option, OptionSection& section) {
    if (option.help.empty()) return;
    (place(option) == command.common.end() ? section : common).options.push_back(std::move(option));
  };
  for (const Option& option : command.options) add(option, other);
  for (const SettingSpec* spec : command.offered_settings()) {
    const std::string title(group_title(spec->group));
    add(flag_of(*spec), title.empty()
                            ? other
                            : groups.try_emplace(spec->group, OptionSection{title}).first->second);
  }
  add({"config", "FILE", "Read settings from this file instead of ./jobwatt.toml"}, other);
  add({"help", "", "Show this help"}, other);
  if (common.options.size() != command.common.size())
    throw Error(fmt::format("a common option of {} is none of its options", command.name));
  std::ranges::sort(common.options, {}, place);

  std::vector<OptionSection> sections{common, other};
  for (const auto& [group, section] : groups) sections.push_back(section);
  std::erase_if(sections, [](const OptionSection& section) { return section.options.empty(); });
  return sections;
}

std::string flag_with_value(const Option& option) {
  return std::string(trim(fmt::format("{}--{} {}", option.name == "help" ? "-h," : "", option.name,
                                      option.placeholder)));
}

std::string usage_of(const Command& command) {
  return std::string(trim(fmt::format("jobwatt {} [OPTIONS] {}", command.name, command.operands)));
}

std::string overall_help(const std::vector<Command>& commands) {
  return fmt::format(R"(jobwatt measures what a computing job costs in energy and resources.

Examples:
  jobwatt run -- ./solver input.dat
  jobwatt report

Usage: jobwatt COMMAND [OPTIONS]
{}
A run is one measurement, saved as a folder under ./jobwatt-runs. Where a
command takes RUN, give that folder or the run's id.

"jobwatt COMMAND --help" shows examples and options.
"jobwatt help --format bash" prints completions for bash; zsh and man work too.
"jobwatt --version" shows the release.
)",
                     list_commands(commands, ""));
}

std::string family_help(const std::vector<Command>& commands, const Command& member) {
  const std::string family = member.name.substr(0, member.name.find(' ') + 1);
  return fmt::format("Usage: jobwatt {}COMMAND [OPTIONS]\n{}{}", family, examples_of(member),
                     list_commands(commands, family));
}

std::string command_help(const Command& command) {
  std::string text = fmt::format("{}{}\nUsage: {}\n{}", views::wrap("", command.summary),
                                 examples_of(command), usage_of(command), description_of(command));
  for (const auto& [title, options] : option_sections(command)) {
    HelpRows rows;
    for (const Option& option : options) rows.push_back({flag_with_value(option), option.help});
    text +=
        fmt::format("\n{}:\n{}", title, views::labelled_lines(rows, views::Breaks::between_words));
  }
  return text;
}

}  // namespace jobwatt::cli
