#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/spans.hpp"
#include "recording/events.hpp"

namespace jobwatt::analysis {

/// A stretch of time in which the job was on the node, all in one round.
struct Window {
  Span span;
  std::size_t round = 0;
};

/// The key under which the GPUs of added meters are used. All processes count as their users.
inline constexpr const char* added_gpus_key = "added";

/// Who was on the node when, and with which GPUs.
class ActiveExecutions {
 public:
  void add(const recording::Execution& execution);
  void add(const recording::GpuUse& use);

  const std::map<std::string, recording::Execution>& executions() const { return executions_; }
  /// The GPUs of each execution, by its key.
  const std::map<std::string, recording::GpuUse>& gpu_uses() const { return gpu_uses_; }
  /// The union over all executions.
  const std::map<std::string, int>& gpus() const { return gpus_; }

  /// Sorted and disjoint, without warm-ups. One whose execution is still open ends at
  /// Instant::max().
  const std::vector<Window>& windows();

 private:
  std::map<std::string, recording::Execution> executions_;
  std::map<std::string, recording::GpuUse> gpu_uses_;
  std::map<std::string, int> gpus_;
  std::optional<std::vector<Window>> windows_;
};

}  // namespace jobwatt::analysis
