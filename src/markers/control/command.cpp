#include "markers/control/command.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "markers/shm/worker_table.hpp"

namespace jobwatt::markers {
namespace {

constexpr int everyone = -1;

std::optional<Action> action_named(std::string_view word) {
  static const std::map<std::string_view, Action> actions{
      {"n", Action::status},   {"status", Action::status}, {"s", Action::park},
      {"sleep", Action::park}, {"park", Action::park},     {"w", Action::wake},
      {"wake", Action::wake}};
  const auto found = actions.find(word);
  return found == actions.end() ? std::nullopt : std::optional(found->second);
}

std::optional<int> number_named(std::string_view word) {
  const std::optional<int> number = word == "all" ? everyone : parse_integer<int>(word);
  return number >= everyone ? number : std::nullopt;
}

bool is_filler_word(std::string_view word) {
  constexpr std::array words{"rank", "ranks", "core", "cores", "worker", "workers"};
  return std::ranges::count(words, word) > 0;
}

[[noreturn]] void refuse_command(std::string_view text, std::string_view cause) {
  throw UsageError(
      fmt::format(R"("{}" {}; the commands are like "status", "park 0 3" and "wake all")",
                  printable(trim(text).substr(0, 80)), cause));
}

}  // namespace

bool ControlCommand::concerns(int worker_rank, int core) const {
  return rank.value_or(worker_rank) == worker_rank &&
         (cores.empty() || std::ranges::binary_search(cores, core));
}

std::string ControlCommand::text() const {
  const std::string ranks = rank ? fmt::format("rank {}", *rank) : "all ranks";
  if (action == Action::status) return "status " + ranks;
  return fmt::format("{} {} {}", action == Action::park ? "park" : "wake", ranks,
                     cores.empty() ? "all cores" : fmt::format("core {}", fmt::join(cores, " ")));
}

ControlCommand parse_command(std::string_view text) {
  const std::string lowered = lower_case(text);
  std::optional<Action> action;
  std::vector<int> numbers;
  for (std::string_view rest = trim(lowered); !rest.empty();) {
    const std::string_view word = take_word(rest);
    const std::optional<Action> named = action_named(word);
    if (const auto number = number_named(word)) {
      numbers.push_back(*number);
    } else if (named && !action && numbers.size() <= 1) {
      action = named;
    } else if (!is_filler_word(word)) {
      refuse_command(text, fmt::format(R"(makes no sense at "{}")", printable(word.substr(0, 20))));
    }
    // "park core 3 rank 0" would otherwise park core 0 of rank 3.
    if (is_filler_word(word) && word.starts_with("rank") != numbers.empty() &&
        !(numbers.size() == 1 && numbers.back() == everyone)) {
      refuse_command(text, "must name the rank first, and then the cores");
    }
  }
  if (!action) refuse_command(text, "does not say what to do");
  if (action == Action::park && numbers.size() < 2) refuse_command(text, "needs a rank and a core");
  if (action == Action::status && numbers.size() > 1) refuse_command(text, "takes only a rank");

  ControlCommand command{.action = *action};
  if (numbers.empty()) return command;
  if (numbers.front() != everyone) command.rank = numbers.front();
  command.cores.assign(numbers.begin() + 1, numbers.end());
  std::ranges::sort(command.cores);
  command.cores.erase(std::ranges::unique(command.cores).begin(), command.cores.end());
  if (command.cores.empty()) return command;
  if (std::cmp_greater_equal(command.cores.back(), max_workers)) {
    refuse_command(text, fmt::format("names a core above {}", max_workers - 1));
  }
  if (command.cores.front() == everyone) command.cores.clear();
  return command;
}

bool begins_command(std::string_view word) {
  const std::string lowered = lower_case(word);
  return action_named(lowered) || number_named(lowered) || is_filler_word(lowered);
}

}  // namespace jobwatt::markers
