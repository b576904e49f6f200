#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "recording/run_folder.hpp"
#include "views/control/console.hpp"
#include "views/live/client.hpp"

namespace jobwatt::cli {
namespace {

int control_workers(const Invocation& invocation) {
  const Settings settings = invocation.settings();
  const Nanos timeout = invocation.duration("timeout").value_or(views::default_timeout);
  std::vector<std::string> words = invocation.operands;
  std::string place = settings.out;
  std::string_view first = words.empty() ? "" : std::string_view(words.front());
  if (!words.empty() && !markers::begins_command(take_word(first))) {
    place = words.front();
    words.erase(words.begin());
  }
  std::optional<views::live::Client> server;
  if (views::live::is_url(place)) server.emplace(place, settings);
  const fs::path run = server ? fs::path() : recording::resolve_run(place, settings.out);
  const auto send = [&](const markers::ControlCommand& command) {
    return server ? views::live::send_command(*server, command, timeout)
                  : views::send_command(run, command, timeout);
  };
  const views::Console console{send, print_now};
  if (words.empty()) return console.converse() ? 0 : 1;
  console.handle_command(join(words, " "));
  return 0;
}

}  // namespace

Command control_command() {
  return {
      .name = "control",
      .summary = "Park and wake a running job's worker threads",
      .operands = "[RUN|URL] [COMMAND]",
      .example =
          "jobwatt control status\n"
          "jobwatt control jobwatt-runs park 0 2 3",
      .description = fmt::format(
          "The job must register its workers, and be started with --allow-control. Without "
          "COMMAND, jobwatt prompts for commands. Each has a long and a short form:\n\n{}",
          markers::command_help.substr(0, markers::command_help.size() - 1)),
      .groups = {SettingGroup::storage},
      .settings = {"tls-ca"},
      .options = {{"timeout", "TIME", "How long to wait for the nodes to answer (default: 10s)"}},
      .run = control_workers};
}

}  // namespace jobwatt::cli
