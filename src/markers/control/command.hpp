#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobwatt::markers {

enum class Action { status, park, wake };

/// What a user asks of a job's workers.
struct ControlCommand {
  Action action = Action::status;
  std::optional<int> rank;  ///< Nothing for all.
  std::vector<int> cores;   ///< Empty for all.

  bool concerns(int worker_rank, int core) const;
  /// In plain words, which `parse_command` reads: "park rank 0 core 1 2".
  std::string text() const;
};

/// "RANK n", "RANK s CORE...", "RANK w CORE..." with -1 for all, or plain words for the same.
/// Throws UsageError.
ControlCommand parse_command(std::string_view text);

/// Whether a command can begin with this word.
bool begins_command(std::string_view word);

inline constexpr std::string_view command_help =
    R"(  status [RANK]          RANK n            every worker's state
  park RANK CORE...      RANK s CORE...    stop these workers at their next poll
  wake [RANK [CORE...]]  RANK w CORE...    let them go on
"all" or -1 stands for every rank or every core.
)";

}  // namespace jobwatt::markers
