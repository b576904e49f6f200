#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "measure/sampler/connection.hpp"
#include "measure/sampler/plan.hpp"
#include "measure/sampler/source_thread.hpp"

namespace jobwatt::measure {

/// All of a sampler's source threads: one for the fast sources, and one for each that can block.
class SourceThreads {
 public:
  /// A request on its way through every source thread.
  struct PendingRead {
    std::vector<SourceThread::RequestId> request_ids;
    Nanos timeout{};
    Deadline deadline;
  };

  SourceThreads(const SamplerPlan& plan, Recorder& recorder, std::function<void()> on_progress,
                const SegmentSink& keep_segment);

  /// Whether the GPUs of a process with this view are read already.
  bool covers(const std::string& gpu_view) const;
  void add_relay(SamplerConnection relay, const std::string& gpu_view);
  /// The GPUs, so far, in the order in which a process with this view numbers them.
  std::vector<Gpu> gpus(const std::string& gpu_view) const;

  PendingRead send(const SourceThread::Request& request, Nanos timeout);
  /// True once no source thread is worth waiting for. Those that did not answer are then reported.
  bool is_over(const PendingRead& pending);

 private:
  struct Entry {
    Entry(std::vector<SourceThread::Candidate> candidates, const SourceThreadContext& context,
          std::string view)
        : source_thread(std::move(candidates), context), gpu_view(std::move(view)) {}
    SourceThread source_thread;
    std::string gpu_view;
    bool reported = false;
  };

  SourceContext sources_;
  SourceThreadContext context_;
  std::string own_view_;
  mutable std::mutex
      entries_mutex_;  ///< A source thread may ask for `gpus` while a relay is added.
  std::deque<Entry> entries_;
};

}  // namespace jobwatt::measure
