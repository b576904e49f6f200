#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include <fmt/core.h>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "cli/parser.hpp"

namespace jobwatt {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;
constexpr int exit_refused = 125;

std::vector<Command> all_commands() {
  return {run_command(),   report_command(), list_command(),   peek_command(),   sensors_command(),
          start_command(), stop_command(),   mark_command(),   config_command(), metadata_command(),
          watch_command(), attach_command(), series_command(), adopt_command()};
}

std::string overall_help(const std::vector<Command>& commands) {
  std::string text =
      "What a computing job cost in energy and resources\n\nUsage: jobwatt COMMAND "
      "[OPTIONS]\n\nCommands:\n";
  for (const Command& command : commands) {
    if (!command.summary.empty())
      text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  }
  return text +
         "\nExample:\n  jobwatt run -- ./solver input.dat\n\n\"jobwatt COMMAND --help\" says more, "
         "and \"jobwatt --version\" which release this is.\n";
}

int execute(const Command& command, std::vector<std::string> arguments) try {
  Invocation invocation{.inputs = {.environment = Environment::current()}};
  return parse_arguments(command, std::move(arguments), invocation) ? command.run(invocation) : 0;
} catch (const std::exception& error) {
  tell(error.what());
  if (command.wraps) return exit_refused;
  return dynamic_cast<const UsageError*>(&error) ? exit_usage : exit_failure;
}

int dispatch(const std::vector<std::string>& arguments) {
  const std::vector<Command> commands = all_commands();
  if (arguments.empty()) {
    write_all(STDERR_FILENO, overall_help(commands));
    return exit_usage;
  }
  const std::string& name = arguments.front();
  if (const auto command = std::ranges::find(commands, name, &Command::name);
      command != commands.end()) {
    return execute(*command, {arguments.begin() + 1, arguments.end()});
  }
  if (name == "--help" || name == "-h" || name == "help" || name == "--version") {
    print(name == "--version" ? fmt::format("jobwatt {}\n", version()) : overall_help(commands));
    return 0;
  }
  std::vector<std::string> names(commands.size());
  std::ranges::transform(commands, names.begin(), &Command::name);
  const std::string meant = nearest(name, names);
  tell(fmt::format(R"(there is no command "{}"; did you mean "jobwatt {}"?)", name,
                   edit_distance(name, meant) <= 2 ? meant : "run -- " + shell_words(arguments)));
  return exit_usage;
}

}  // namespace
}  // namespace jobwatt

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if memory has run out
  int status = jobwatt::dispatch({argv + 1, argv + argc});
  if (std::fflush(stdout) != 0 && status == 0) {
    jobwatt::tell(jobwatt::cannot("write", "standard output"));
    status = jobwatt::exit_failure;
  }
  // Not exit(): a thread may hang in a sensor, and freeing a large report would only take time.
  _exit(status);
}
