#include "cli/dispatch.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/json.hpp"
#include "base/parallel.hpp"
#include "base/programs.hpp"
#include "base/text.hpp"
#include "cli/help.hpp"
#include "cli/manual.hpp"
#include "cli/parser.hpp"

namespace jobwatt::cli {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;
constexpr int exit_refused = 125;

/// The Python module puts it before the command, and gets a failure as a line of JSON with a code.
constexpr std::string_view json_errors_flag = "--json-errors";
bool has_json_errors = false;

[[noreturn]] void become_extras(std::vector<std::string> arguments) {
  if (has_json_errors) arguments.emplace(arguments.begin(), json_errors_flag);
  become_program(extras_program(), arguments);
}

bool has_extras() { return ::access(extras_program().c_str(), F_OK) == 0; }

bool asks_for_help(std::string_view word) {
  return word == "--help" || word == "-h" || word == "help";
}

int show_help(const std::string& text, bool asked) {
  if (asked) print(text);
  if (!asked) write_all(STDERR_FILENO, text);
  return asked ? 0 : exit_usage;
}

int print_manual(const std::vector<Command>& commands, const std::string& format) {
  if (format == "man") {
    print(man_page(commands));
  } else if (format == "commands") {
    print(commands_page(commands));
  } else if (format == "settings") {
    print(settings_page());
  } else if (format == "warnings") {
    print(warnings_page());
  } else if (format == "bash" || format == "zsh") {
    print(format == "bash" ? bash_completion(commands) : zsh_completion(commands));
  } else {
    throw UsageError(fmt::format(
        R"(--format cannot be "{}"; it takes man, bash, zsh, commands, settings, warnings)",
        format));
  }
  return 0;
}

int report_failure(const std::exception& error) {
  const char* message =
      dynamic_cast<const std::bad_alloc*>(&error) ? "there is not enough memory" : error.what();
  const bool is_usage = dynamic_cast<const UsageError*>(&error) != nullptr;
  Json json{{"code", is_usage ? "usage" : "failure"}, {"message", message}};
  if (const auto* flag = dynamic_cast<const UnknownFlag*>(&error)) {
    json.update({{"code", "unknown-flag"}, {"given", flag->given}, {"meant", flag->meant}});
  }
  if (has_json_errors) write_all(STDERR_FILENO, json_text(Json{{"error", json}}) + '\n');
  if (!has_json_errors) print_message(message);
  return is_usage ? exit_usage : exit_failure;
}

int execute(const Command& command, const std::vector<std::string>& arguments) try {
  Invocation invocation{.arguments = arguments, .inputs = {.environment = Environment::current()}};
  if (command.has_own_syntax) return command.run(invocation);
  const auto own = arguments.begin() + 1 + std::ranges::count(command.name, ' ');
  return parse_arguments(command, {own, arguments.end()}, invocation) ? command.run(invocation) : 0;
} catch (const std::exception& error) {
  const int status = report_failure(error);
  if (command.is_hook) return 0;
  return command.wraps ? exit_refused : status;
}

const Command* find_command(const std::vector<Command>& commands,
                            const std::vector<std::string>& arguments) {
  auto found = commands.end();
  if (arguments.size() > 1) {
    found = std::ranges::find(commands, arguments[0] + ' ' + arguments[1], &Command::name);
  }
  if (found == commands.end() && !arguments.empty() && !contains(arguments[0], " ")) {
    found = std::ranges::find(commands, arguments[0], &Command::name);
  }
  return found == commands.end() ? nullptr : &*found;
}

[[noreturn]] void refuse_command(const std::vector<Command>& commands,
                                 const std::vector<std::string>& arguments) {
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (!command.summary.empty()) names.push_back(command.name.substr(0, command.name.find(' ')));
  }
  const std::string& name = arguments.front();
  const std::string meant = nearest(name, names);
  throw UsageError(
      fmt::format(R"(there is no command "{}"; did you mean "jobwatt {}"?)", name,
                  edit_distance(name, meant) <= 2 ? meant : "run -- " + shell_words(arguments)));
}

int dispatch(const std::vector<std::string>& arguments, const std::vector<Command>& commands,
             Program program) try {
  if (const Command* command = find_command(commands, arguments)) {
    return execute(*command, arguments);
  }
  const std::string name = arguments.empty() ? "" : arguments.front();
  if (name == "--version") {
    print(fmt::format("jobwatt {}\n", version()));
    return 0;
  }
  // Only jobwatt-extras has the help of every command.
  if (program == Program::core && has_extras()) become_extras(arguments);
  if (name == "help" && arguments.size() == 3 && arguments[1] == "--format") {
    return print_manual(commands, arguments[2]);
  }
  if (name == "help" && arguments.size() > 1) {
    std::vector<std::string> asked(arguments.begin() + 1, arguments.end());
    asked.emplace_back("--help");
    if (const Command* command = find_command(commands, asked)) return execute(*command, asked);
  }
  if (arguments.empty() || asks_for_help(name)) {
    return show_help(overall_help(commands), !arguments.empty());
  }
  const auto member = std::ranges::find_if(
      commands, [&](const Command& command) { return command.name.starts_with(name + ' '); });
  if (member == commands.end()) refuse_command(commands, arguments);
  const bool asked = arguments.size() > 1 && asks_for_help(arguments[1]);
  if (arguments.size() > 1 && !asked) {
    print_message(fmt::format(R"(there is no command "{} {}")", name, arguments[1]));
  }
  return show_help(family_help(commands, *member), asked);
} catch (const std::exception& error) {
  return report_failure(error);
}

}  // namespace

void hand_to_extras(const std::vector<std::string>& arguments, std::string_view feature) {
  if (has_extras()) become_extras(arguments);
  throw Error(fmt::format(
      "{} was left out of this build, which is the measuring core alone (there is no {}); a full "
      "build can read the same runs, on any machine",
      feature, extras_program().native()));
}

Command handed_to_extras(const std::string& name) {
  return {.name = name, .has_own_syntax = true, .run = [](const Invocation& invocation) -> int {
            hand_to_extras(invocation.arguments,
                           fmt::format(R"("jobwatt {}")", invocation.arguments.front()));
          }};
}

void run_program(const std::vector<std::string>& arguments, const std::vector<Command>& commands,
                 Program program) {
  limit_thread_stacks();
  has_json_errors = !arguments.empty() && arguments.front() == json_errors_flag;
  int status =
      dispatch({arguments.begin() + (has_json_errors ? 1 : 0), arguments.end()}, commands, program);
  if (std::fflush(stdout) != 0 && status == 0) {
    print_message(cannot("write", "standard output"));
    status = exit_failure;
  }
  // Not exit(): a thread may hang in a sensor, and freeing a large report would only take time.
  _exit(status);
}

}  // namespace jobwatt::cli
