#include "analysis/active_executions.hpp"

#include <algorithm>

namespace jobwatt::analysis {

void ActiveExecutions::add(const recording::Execution& execution) {
  recording::Execution& known = executions_.try_emplace(execution.key, execution).first->second;
  if (execution.end) known = execution;
  windows_.reset();
}

void ActiveExecutions::add(const recording::GpuUse& use) {
  recording::GpuUse& known = gpu_uses_.try_emplace(use.execution, use).first->second;
  known.devices.insert(use.devices.begin(), use.devices.end());
  gpus_.insert(use.devices.begin(), use.devices.end());
}

const std::vector<Window>& ActiveExecutions::windows() {
  if (windows_) return *windows_;
  constexpr int max_round = 1'000'000;
  std::vector<Window> spans;
  for (const auto& [key, execution] : executions_) {
    if (execution.warmup || execution.role == recording::Role::discovered) continue;
    spans.push_back({{execution.begin, execution.end ? execution.end->time : Instant::max()},
                     static_cast<std::size_t>(std::clamp(execution.round, 0, max_round))});
  }
  std::ranges::sort(spans, {}, [](const Window& window) { return window.span.begin; });

  std::vector<Window>& merged = windows_.emplace();
  for (Window window : spans) {
    if (!merged.empty()) window.span.begin = std::max(window.span.begin, merged.back().span.end);
    if (window.span.end <= window.span.begin) continue;
    if (!merged.empty() && merged.back().round == window.round &&
        merged.back().span.end == window.span.begin) {
      merged.back().span.end = window.span.end;
    } else {
      merged.push_back(window);
    }
  }
  return merged;
}

}  // namespace jobwatt::analysis
