#pragma once

#include <map>
#include <optional>
#include <string>

#include "analysis/load_runs.hpp"
#include "measure/sampler/connection.hpp"
#include "measure/sampler/plan.hpp"

namespace jobwatt::measure {

/// A wrapper's connection to its node's sampler, which it finds or starts, and replaces if it dies.
/// Errors are printed and never thrown, and every wait has a deadline: the job runs
/// regardless.
class SamplerLink {
 public:
  SamplerLink(SamplerPlan plan, const Environment& environment);

  /// Returns once the sensors are found, and have been read.
  void read_now();
  /// A process's markers end with its execution. Those that are given the key which this returns
  /// last until the link leaves, through all its rounds.
  std::string hold_markers(std::optional<int> rank);
  /// Never waits.
  void flush(const std::optional<recording::Anchor>& anchor = {}) {
    connection_.send(message::Flush{anchor});
  }
  /// Prints the notice now, and records it for the report.
  void warn(const recording::Notice& notice);
  /// Only records it.
  void note(const recording::Notice& notice) { connection_.send(notice); }

  /// When this is readable, call `handle_events`. It may change with every call.
  int fd() const { return connection_.fd(); }
  void handle_events();

  /// Empty until the node has been read.
  const fs::path& recording() const { return recording_; }
  /// The run's folder, which may have been moved. It is known once an execution has ended.
  fs::path folder() const {
    return unstored_ || rescued_to_.empty() ? plan_.folder : rescued_to_.parent_path();
  }
  /// With the recording's summary, if the recording could not be stored in its run.
  analysis::LoadOptions load_options() const { return {.in_memory = unstored_}; }
  /// Where the recording is, if it was moved or could not be stored in its run.
  const fs::path& rescued_to() const { return rescued_to_; }
  /// Whether other wrappers were still on the node when this one left.
  bool left_others() const { return left_others_; }
  /// False if the sampler was still writing when the wait for it ended.
  bool has_answered() const { return has_answered_; }

 private:
  friend class ExecutionHandle;
  struct OpenExecution {
    message::Prepare request;
    bool has_begun = false;
  };

  const message::Prepare& open(const recording::Execution& execution,
                               const ExecutionOptions& options);
  /// Sends the request, to a new sampler if need be, until one answers Ready for this key.
  void request_until_ready(const SamplerMessage& request, const std::string& key);
  void end(const recording::Execution& execution, bool leaving);
  void elect();
  void offer_relay();
  bool await(const std::string& key, bool for_done, Deadline deadline);
  /// The next message, once it has been acted on.
  std::optional<SamplerMessage> take(Deadline deadline);
  void wake_if_stopped();

  SamplerPlan plan_;
  Environment gpu_variables_;
  std::string gpu_view_;
  SamplerConnection connection_;
  std::optional<recording::ProcessIdentity> sampler_;
  std::map<std::string, OpenExecution> open_executions_;
  std::string held_markers_;
  KeptSegments kept_segments_;
  std::string last_notice_;
  int replacements_ = 0;
  fs::path recording_;
  std::optional<analysis::LoadedRecording> unstored_;
  fs::path rescued_to_;
  bool has_answered_ = true;
  bool left_others_ = false;
};

/// One round of one wrapper on its node. Whatever runs rounds does it through this: prepare, begin
/// and end. The link must outlive it.
class ExecutionHandle {
 public:
  /// It gives the execution its key.
  ExecutionHandle(SamplerLink& link, recording::Execution execution, ExecutionOptions options = {});

  /// Returns once the node has been read.
  void prepare() { link_->request_until_ready(link_->open(execution_, options_), execution_.key); }
  /// The same for a caller that would rather lack the first moments than wait.
  void prepare_by(Deadline deadline);
  /// Never waits. An execution that was not prepared is prepared on the way.
  void begin(Instant time = BootClock::now());
  /// Returns once the node has been read again and, for the last to leave it, all is written.
  void end(const recording::ExecutionEnd& ending, bool leaving);

  const recording::Execution& execution() const { return execution_; }
  /// They take effect when it is prepared.
  ExecutionOptions& options() { return options_; }

 private:
  SamplerLink* link_;
  recording::Execution execution_;
  ExecutionOptions options_;
};

}  // namespace jobwatt::measure
