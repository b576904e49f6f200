#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/help.hpp"
#include "cli/manual.hpp"
#include "recording/warning_codes.hpp"
#include "views/report/table.hpp"
#include "views/report/warning_help.hpp"
#include "views/report/wrapping.hpp"

namespace jobwatt::cli {
namespace {

std::string page_head(std::string_view title, std::string_view format) {
  return fmt::format(
      "# {}\n\n<!-- Do not edit: \"jobwatt help --format {}\" writes this page. -->\n", title,
      format);
}

/// A bar would end a table's cell, even in code.
std::string code_span(std::string_view text) {
  std::string span = "`";
  for (const char letter : text) span += letter == '|' ? "` or `" : std::string(1, letter);
  return span + '`';
}

/// Text for a terminal as Markdown, with what it quotes and its flags as code.
std::string markdown_of(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.front() == '"' && contains(text.substr(1), "\"")) {
      length = text.find('"', 1) + 1;
      out += code_span(text.substr(1, length - 2));
    } else if (text.starts_with("--") && text.size() > 2 && text[2] != ' ') {
      length = std::min(text.find_first_of(" ,.;:)"), text.size());
      out += code_span(text.substr(0, length));
    } else {
      out += views::escape_markdown(text.substr(0, 1));
    }
    text.remove_prefix(length);
  }
  return out;
}

std::string link_to(const Command& command) {
  std::string anchor = command.name;
  std::ranges::replace(anchor, ' ', '-');
  return fmt::format("[`{}`](#jobwatt-{})", command.name, anchor);
}

/// Their titles in the page of settings.
std::string_view settings_title(SettingGroup group) {
  if (group == SettingGroup::accounting) return "The account";
  return group_title(group).empty() ? "Runs" : group_title(group);
}

bool is_own_or_common(const Command& command, const Option& option) {
  return std::ranges::count(command.common, option.name) +
             std::ranges::count(command.options, option.name, &Option::name) >
         0;
}

/// Settings have a page of their own, so only the common ones are described again.
std::string options_markdown(const Command& command) {
  std::string rows;
  std::vector<std::string> settings;
  for (const OptionSection& section : option_sections(command)) {
    for (const Option& option : section.options) {
      if (is_own_or_common(command, option)) {
        rows += fmt::format("| {} | {} |\n", code_span(flag_with_value(option)),
                            markdown_of(option.help));
      } else if (option.name != "help" && option.name != "config") {
        settings.push_back(code_span("--" + option.name));
      }
    }
  }
  std::string text = rows.empty() ? "" : "\n| Option | Meaning |\n|---|---|\n" + rows;
  if (settings.empty()) return text;
  return text + "\nIt also takes these [settings](settings.md):\n" +
         views::wrap("", join(settings, ", ") + '.', views::Breaks::between_words, 110);
}

std::string command_markdown(const Command& command) {
  std::string text =
      fmt::format("\n### jobwatt {}\n\n{}.\n\n```sh\n{}\n```\n\nUsage: `{}`\n", command.name,
                  markdown_of(command.summary), command.example, usage_of(command));
  if (!command.description.empty()) text += '\n';
  for (const std::string_view line : split(command.description, '\n')) {
    text += line.starts_with(' ')
                ? fmt::format("  {}\n", line)
                : views::wrap("", markdown_of(line), views::Breaks::between_words, 110);
  }
  return text + options_markdown(command);
}

std::string setting_row(const SettingSpec& spec) {
  const std::string standard = spec.format(Settings{});
  return fmt::format("| `{}`{} | {} | {} | {} |\n", spec.name,
                     spec.has(setting_trait::trusted_only) ? " †" : "",
                     spec.placeholder.empty() ? "" : code_span(spec.placeholder),
                     standard.empty() ? "" : code_span(standard), markdown_of(spec.help));
}

}  // namespace

std::string commands_page(const std::vector<Command>& commands) {
  std::string index = page_head("Commands", "commands") + R"(
`jobwatt COMMAND --help` prints the same text in a terminal. `RUN` stands for a run's folder, a run's id, or
a folder of runs, which means the latest run in it. [Configuration](configuration.md) explains `--config`,
settings files and exit statuses.

| Task | Commands |
|---|---|)";
  std::string body;
  std::string_view section;
  for (const Command& command : commands) {
    if (command.summary.empty()) continue;
    if (command.section == section) {
      index += ", " + link_to(command);
    } else {
      index += fmt::format("{}\n| {} | {}", section.empty() ? "" : " |", command.section,
                           link_to(command));
      body += fmt::format("\n## {}\n", section = command.section);
    }
    body += command_markdown(command);
  }
  return index + " |\n" + body;
}

std::string settings_page() {
  std::string page = page_head("Settings", "settings") + R"(
You can give each setting in three ways:

| As | Example |
|---|---|
| A flag | `--warmup-rounds 1` |
| An environment variable | `JOBWATT_WARMUP_ROUNDS=1` |
| A line in `jobwatt.toml` | `warmup-rounds = 1` |

A setting that is `true` or `false` has two flags without a value, such as `--quiet` and `--no-quiet`. A `TIME`
needs its unit, as in `100ms`, `2s` or `5min`. [Configuration](configuration.md) explains where the files are
and which value wins.

A setting marked † can run a program or send data, so jobwatt ignores it in `./jobwatt.toml` unless you name that
file with `--config`.
)";
  std::string_view title;
  for (const SettingSpec& spec : setting_specs()) {
    if (settings_title(spec.group) != title) {
      page += fmt::format("\n## {}\n\n| Setting | Value | Default | Meaning |\n|---|---|---|---|\n",
                          title = settings_title(spec.group));
    }
    page += setting_row(spec);
  }
  return page;
}

std::string warnings_page() {
  std::string page = page_head("Warnings", "warnings") + R"(
Each warning in a summary ends with its code in brackets, such as `[sensor-denied]`. In [JSON](json.md), the code
stands beside the message. Match on the code in scripts: a code keeps its meaning in later releases, and a
message may be reworded. [Troubleshooting](../guides/troubleshooting.md) covers error messages.
)";
  for (const auto& [code, meaning] : warning_codes) {
    const views::WarningHelp help = views::help_for_warning(code);
    page += code.empty() ? fmt::format(
                               "\n## {}\n\n| Code | What happened | What it means for the "
                               "figures | What to do |\n|---|---|---|---|\n",
                               meaning)
                         : fmt::format("| `{}` | {}. | {} | {} |\n", code, markdown_of(meaning),
                                       markdown_of(help.effect), markdown_of(help.remedy));
  }
  return page;
}

}  // namespace jobwatt::cli
