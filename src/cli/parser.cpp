#include "cli/parser.hpp"

#include <algorithm>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/help.hpp"

namespace jobwatt::cli {
namespace {

CLI::Option* add_value(CLI::App& app, std::string_view name, std::string_view placeholder,
                       const std::function<void(const std::string&)>& take) {
  return app.add_option_function<std::string>(fmt::format("--{}", name), take)
      ->option_text(std::string(placeholder))
      ->take_last();
}

void add_setting(CLI::App& app, const SettingSpec& spec, SettingInputs& inputs) {
  const std::string name(spec.name);
  const auto take = [&inputs, name](const std::string& text) {
    inputs.flags.emplace_back(name, text);
  };
  if (spec.type != SettingType::boolean) {
    const bool repeats = spec.type == SettingType::list || spec.type == SettingType::table;
    add_value(app, name, spec.placeholder, take)
        ->multi_option_policy(repeats ? CLI::MultiOptionPolicy::Join
                                      : CLI::MultiOptionPolicy::TakeLast);
    return;
  }
  for (const std::string& form : {name, "no-" + name})
    app.add_flag_callback("--" + form, [take, on = form == name] { take(on ? "true" : "false"); });
}

void add_own_option(CLI::App& app, const Option& option, Invocation& invocation) {
  const auto take = [&invocation, &option](const std::string& text) {
    if (!option.choices.empty() && std::ranges::count(option.choices, text) == 0) {
      throw UsageError(fmt::format(R"(--{} cannot be "{}"; it takes {})", option.name, text,
                                   join(option.choices, ", ")));
    }
    invocation.options[option.name] = text;
  };
  CLI::Option* added = option.placeholder.empty()
                           ? app.add_flag_callback("--" + option.name, [take] { take(""); })
                           : add_value(app, option.name, option.placeholder, take);
  if (option.repeats) added->multi_option_policy(CLI::MultiOptionPolicy::Join);
}

void declare(CLI::App& app, const Command& command, Invocation& invocation) {
  app.set_help_flag("-h,--help");
  app.allow_extras()->prefix_command(command.takes_command);
  for (const Option& option : command.options) add_own_option(app, option, invocation);
  add_value(app, "config", "FILE",
            [&](const std::string& path) { invocation.inputs.config_file = path; });
  for (const SettingSpec* spec : command.offered_settings())
    add_setting(app, *spec, invocation.inputs);
}

[[noreturn]] void refuse_flag(const CLI::App& app, const std::string& word) {
  const std::string flag = word.substr(0, word.find('='));
  // Flags have no short forms, but "-q" most likely stands for one that begins so.
  const std::string start = flag.size() == 2 ? '-' + flag : flag;
  std::vector<std::string> similar;
  for (const CLI::Option* option : app.get_options()) {
    const std::string name = "--" + option->get_single_name();
    if (name.starts_with(start) || start.starts_with(name) ||
        edit_distance(flag, name) <= flag.size() / 3)
      similar.push_back(name);
  }
  const std::string meant = nearest(flag, similar);
  const std::string advice = meant.empty() ? fmt::format(R"(see "{} --help")", app.get_name())
                                           : fmt::format("did you mean {}?", meant);
  throw UnknownFlag(fmt::format("{} has no flag {}; {}", app.get_name(), flag, advice), flag,
                    meant);
}

}  // namespace

bool parse_arguments(const Command& command, std::vector<std::string> arguments,
                     Invocation& invocation) {
  CLI::App app(command.summary, "jobwatt " + command.name);
  declare(app, command, invocation);

  // What follows "--" is never shown to the parser, which would reinterpret it.
  const auto separator = std::ranges::find(arguments, "--");
  std::vector<std::string> reversed(std::make_reverse_iterator(separator), arguments.rend());
  try {
    app.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    print(command_help(command));
    return false;
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format(R"({} (see "{} --help"))", error.what(), app.get_name()));
  }

  std::vector<std::string>& operands = invocation.operands = app.remaining();
  for (const std::string& word : operands) {
    const bool is_number = word.size() > 1 && std::isdigit(word[1]) != 0 && !command.takes_command;
    if (word.starts_with('-') && !is_number) refuse_flag(app, word);
    if (command.takes_command) break;
  }
  // In "run git log -- file" the separator is the command's own.
  const bool is_ours = separator != arguments.end() && (operands.empty() || !command.takes_command);
  operands.insert(operands.end(), separator + (is_ours ? 1 : 0), arguments.end());
  if (command.operands.empty() && !operands.empty()) {
    throw UsageError(
        fmt::format(R"({} takes no argument such as "{}")", app.get_name(), operands.front()));
  }
  return true;
}

}  // namespace jobwatt::cli
