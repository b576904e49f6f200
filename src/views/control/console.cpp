#include "views/control/console.hpp"

#include <unistd.h>

#include <iostream>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/host_list.hpp"
#include "base/text.hpp"

namespace jobwatt::views {
namespace {

/// "rank 0 on n1: parked 1 2, running 0 3"
std::string rank_line(const RankAnswer& rank) {
  std::map<std::string, std::vector<int>> by_state;
  for (const recording::WorkerReport& worker : rank.workers)
    by_state[worker.state].push_back(worker.core);
  std::vector<std::string> parts;
  parts.reserve(by_state.size());
  for (const auto& [state, cores] : by_state) {
    parts.push_back(fmt::format("{} {}", state, fmt::join(cores, " ")));
  }
  return printable(fmt::format("rank {} on {}: {}", rank.rank, rank.host, join(parts, ", "))) +
         '\n';
}

}  // namespace

void Console::handle_command(std::string_view text) const {
  const markers::ControlCommand command = markers::parse_command(text);
  const Answers answers = send(command);
  for (const RankAnswer& rank : answers.ranks) print(rank_line(rank));
  if (!answers.complete()) {
    throw Error(
        fmt::format("{} did not answer in time; the command is withdrawn where it has not "
                    "arrived, and \"status\" shows what it did",
                    printable(name_a_few(answers.unanswered))));
  }
  if (!answers.ranks.empty()) return;
  throw Error(fmt::format(
      R"("{}" concerns no worker; only those that a program registers and polls can be steered)",
      command.text()));
}

bool Console::converse() const {
  const bool prompts = ::isatty(STDIN_FILENO) != 0;
  bool all_done = true;
  for (std::string line;;) {
    if (prompts) print("jobwatt> ");
    if (!std::getline(std::cin, line)) break;
    const std::string text = lower_case(trim(line));
    if (text == "q" || text == "quit" || text == "exit") return all_done;
    if (text == "help" || text == "?") {
      print(markers::command_help);
    } else if (!text.empty()) {
      try {
        handle_command(text);
      } catch (const Error& error) {
        print_message(error.what());
        all_done = false;
      }
    }
  }
  if (prompts) print("\n");
  return all_done;
}

}  // namespace jobwatt::views
