#pragma once

#include <map>
#include <span>
#include <vector>

#include "analysis/timeline.hpp"

namespace jobwatt::analysis {

/// What a node's energy is divided among: a rank or a worker, or whatever ran while there was none.
struct Process {
  const recording::Execution* execution;  ///< In the timeline.
  Interval time;
  Interval node_time;  ///< The unbroken stretch of measured time that it lies in.
};

/// By their begin. Together they cover all the time for which the node was measured.
std::vector<Process> processes_of(const NodeTimeline& timeline);

/// Divides what a node drew among the processes on it, so that their joules add up to it: each GPU
/// equally among those that may use it, and the rest by CPU time.
class ProcessDivision {
 public:
  struct Gpu {
    std::size_t device;       ///< Counts in the node's summary and timeline.
    std::vector<bool> users;  ///< By process.
  };
  /// Each list follows the processes that were asked for.
  struct Shares {
    std::vector<double> parts;  ///< Of all that is not a GPU's. They add up to 1.
    std::vector<double> joules;
    std::vector<std::size_t> first_users;  ///< For each GPU, a place in those lists.
  };

  /// Where another tool has divided the node already, `stated` has its joules by the name of each
  /// process's device, GPUs included. The timeline must outlive this.
  ProcessDivision(const NodeSummary& node, const NodeTimeline& timeline,
                  const std::vector<Process>& processes,
                  std::map<std::string_view, const Curve*> stated = {});

  const std::vector<Gpu>& gpus() const { return gpus_; }
  /// Among the processes that are `present` for all of some `seconds` of an interval.
  Shares divide(std::size_t interval, double seconds, std::span<const std::size_t> present) const;

 private:
  const NodeTimeline& timeline_;
  bool is_stated_;
  std::vector<Gpu> gpus_;
  std::vector<const Curve*> weights_;  ///< By process.
};

}  // namespace jobwatt::analysis
