#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "measure/sampler/connection.hpp"
#include "measure/sampler/lane.hpp"
#include "measure/sampler/plan.hpp"

namespace jobwatt {

/// All of a sampler's lanes: one for the fast sources, and one for each that can block.
class Lanes {
 public:
  /// A request on its way through every lane.
  struct Errand {
    std::vector<Lane::Ticket> tickets;
    Nanos patience{};
    Deadline deadline;
  };

  Lanes(const SamplerPlan& plan, Recorder& recorder, std::function<void()> on_progress,
        const KeepSegment& keep_segment);

  /// Whether the GPUs of a process with this view are read already.
  bool covers(const std::string& gpu_view) const;
  void add_relay(Connection relay, const std::string& gpu_view);
  /// The GPUs, so far, in the order in which a process with this view numbers them.
  std::vector<Gpu> gpus(const std::string& gpu_view) const;

  Errand send(const Lane::Request& request, Nanos patience);
  /// True once no lane is worth waiting for. Those that did not answer are then reported.
  bool is_over(const Errand& errand);

 private:
  struct Entry {
    Entry(std::vector<Lane::Candidate> candidates, const LaneContext& context, std::string view)
        : lane(std::move(candidates), context), gpu_view(std::move(view)) {}
    Lane lane;
    std::string gpu_view;
    bool reported = false;
  };

  SourceContext sources_;
  LaneContext context_;
  std::string own_view_;
  mutable std::mutex entries_mutex_;  ///< A lane may ask for `gpus` while a relay is added.
  std::deque<Entry> entries_;
};

}  // namespace jobwatt
