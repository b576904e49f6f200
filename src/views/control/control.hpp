#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "markers/control/command.hpp"
#include "recording/reader.hpp"

namespace jobwatt::views {

struct RankAnswer {
  int rank = 0;
  std::string host;
  std::vector<recording::WorkerReport> workers;
};

struct Answers {
  std::vector<RankAnswer> ranks;        ///< Those that have a worker that the command concerns.
  std::vector<std::string> unanswered;  ///< Hosts.

  bool complete() const { return unanswered.empty(); }
};

inline constexpr Nanos default_timeout = 10s;

/// A command on its way to the samplers of a run, which answer in their recordings.
class PendingCommand {
 public:
  /// Posts it. Throws Error if the run has ended, does not allow control or is not this user's.
  PendingCommand(const fs::path& run, const markers::ControlCommand& command,
                 Nanos timeout = default_timeout);
  PendingCommand(const PendingCommand&) = delete;
  PendingCommand& operator=(const PendingCommand&) = delete;
  /// Withdraws it from the nodes that have not seen it, so that it does not act much later.
  ~PendingCommand();

  /// Never waits. Nothing until all have answered or the time is up. Throws Error.
  std::optional<Answers> poll();

 private:
  class Node;

  fs::path run_;
  markers::ControlCommand command_;
  Deadline deadline_;
  std::string id_;
  std::list<Node> nodes_;
};

/// Waits for the answers.
Answers send_command(const fs::path& run, const markers::ControlCommand& command,
                     Nanos timeout = default_timeout);

}  // namespace jobwatt::views
