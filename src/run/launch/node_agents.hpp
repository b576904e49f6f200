#pragma once

#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "run/launch/run_membership.hpp"

namespace jobwatt::run {

/// The lines that pass between a wrapper and its agents on other nodes. srun copies its standard
/// input to every task and gathers their output, so nodes need no connection and no clock in
/// common.
namespace watch_line {
// To the agents. All but `begin` and `keep_running` are answered with `ok`, as is the start itself.
inline constexpr std::string_view secrets = "secrets";  ///< With the sensors' secret settings.
inline constexpr std::string_view stage = "stage";      ///< The plugins' first phase.
inline constexpr std::string_view prepare =
    "prepare";  ///< With the round, and "warmup" if it is one.
inline constexpr std::string_view begin = "begin";
inline constexpr std::string_view end = "end";
inline constexpr std::string_view finish = "finish";  ///< Ends the last round.
inline constexpr std::string_view leave = "leave";    ///< Ends the agents, and so their step.
/// The wrapper repeats it once an agent has had SIGTERM, for as long as the job survives that.
inline constexpr std::string_view keep_running = "keep-running";
// From them.
inline constexpr std::string_view ok = "ok";
inline constexpr std::string_view signalled = "signalled";
inline constexpr std::string_view step = "step";  ///< With the step's number, from its first task.
}  // namespace watch_line

/// A Slurm step with one `jobwatt watch` on each node of the allocation, or one for each component
/// of a heterogeneous job. It overlaps the job's own steps, so it takes no CPU, memory or GPU from
/// them.
class NodeAgents {
 public:
  /// Returns once all have answered, or it is clear that they will not.
  NodeAgents(const SchedulerJob& job, const std::string& token);

  int count() const { return count_; }
  /// Its number in the job; empty if it did not start.
  const std::string& step() const { return step_; }

  /// Sends a line of the watch protocol.
  void send_to_all(std::string_view line);
  /// Waits for every answer that is due. Late ones are not mistaken for answers to later commands.
  void await_answers(Deadline deadline);
  /// Tells them to leave, and waits for their srun to end.
  void dismiss(Deadline deadline);
  bool awaits_answers() const { return unanswered_ > 0 && !answers_.has_ended(); }

  /// When this is readable, or `due()` has passed, call `handle_events`.
  int fd() const { return answers_.fd(); }
  Deadline due() const { return next_keep_running_; }
  void handle_events();

 private:
  void take(const std::string& line);

  std::vector<Descriptor> commands_;  ///< One for each step.
  Descriptor answer_socket_;
  LineReader answers_{-1};
  std::string step_;
  int count_ = 0;
  int unanswered_ = 0;
  Deadline next_keep_running_ = Deadline::max();
};

/// The main function of `jobwatt watch`. Returns its exit status.
int watch_node(const Environment& environment);

}  // namespace jobwatt::run
