#pragma once

#include <string>
#include <vector>

#include "run/launch/run_membership.hpp"
#include "run/launch/watch_protocol.hpp"

namespace jobwatt::run {

/// A Slurm step with one `jobwatt watch` on each node of the allocation, or one for each component
/// of a heterogeneous job. It overlaps the job's own steps, so it takes no CPU, memory or GPU from
/// them.
class NodeAgents {
 public:
  /// Returns once all have answered, or it is clear that they will not.
  NodeAgents(const SchedulerJob& job, const std::string& token);

  int count() const { return count_; }

  /// Sends a line of the watch protocol.
  void notify_all_wrappers(std::string_view line);
  /// For every answer that is due. Late ones are not taken for later answers.
  void await_answers(Deadline deadline);
  bool awaits_answers() const { return unanswered_ > 0 && !answers_.has_ended(); }

  /// When this is readable, or `due()` has passed, call `handle_events`.
  int fd() const { return answers_.fd(); }
  Deadline due() const { return next_reassurance_; }
  void handle_events();

 private:
  void take(const std::string& line);

  std::vector<Descriptor> orders_;  ///< One for each step.
  Descriptor answer_socket_;
  LineReader answers_{-1};
  int count_ = 0;
  int unanswered_ = 0;
  Deadline next_reassurance_ = Deadline::max();
};

/// The life of `jobwatt watch`. Returns its exit status.
int watch_node(const Environment& environment);

}  // namespace jobwatt::run
