#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "measure/sampler/scheduled_source.hpp"
#include "measure/sampler/wake_signal.hpp"

namespace jobwatt::measure {

/// What source threads have in common. It outlives them.
struct SourceThreadContext {
  const Settings& settings;
  Recorder& recorder;
  Deadline origin;
  std::function<void()> on_progress;  ///< Called from a source thread when it has served a request.
  mutable MarkingSignal marking;
};

/// A thread that finds some sources and then reads them on time. A read may hang for ever, so a
/// source thread is never joined or destroyed: it ends with the process.
class SourceThread {
 public:
  struct Candidate {
    const SourceType* type;
    std::function<Discovery()> discover;
  };

  /// Each ends with a reading of the sources that measure the job, or of all.
  struct Request {
    std::optional<ExecutionInfo> started;
    std::optional<std::string> ended;
    bool read_all = false;
  };
  using RequestId = std::uint64_t;

  SourceThread(std::vector<Candidate> candidates, const SourceThreadContext& context);

  RequestId submit(const Request& request);
  bool has_served(RequestId request_id) const { return served_ >= request_id; }
  /// How long it has been in its present discovery or read.
  Nanos busy_for() const;
  /// The names of its sources.
  const std::string& name() const { return name_; }
  /// Empty until it has found them.
  std::vector<Gpu> gpus() const;

 private:
  void run(const std::vector<Candidate>& candidates);
  void find(const Candidate& candidate);
  void serve_waiting();

  const SourceThreadContext& context_;
  std::string name_;
  std::vector<ScheduledSource> sources_;  ///< The thread's own.

  WakeSignal wake_signal_;
  mutable std::mutex mutex_;
  std::vector<Request> requests_;
  std::vector<Gpu> gpus_;
  std::optional<bool> measures_job_;  ///< Unknown until discovery is over.
  RequestId submitted_ = 0;
  std::atomic<RequestId> served_ = 0;
  std::atomic<Deadline> busy_since_ = after(0s);
};

}  // namespace jobwatt::measure
