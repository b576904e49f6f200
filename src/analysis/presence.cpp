#include "analysis/presence.hpp"

#include <algorithm>

namespace jobwatt {

void Presence::add(const Stay& stay) {
  Stay& known = stays_.try_emplace(stay.key, stay).first->second;
  if (stay.end) known = stay;
  windows_.reset();
}

void Presence::add(const GpuUse& use) {
  GpuUse& known = gpu_uses_.try_emplace(use.stay, use).first->second;
  known.devices.insert(use.devices.begin(), use.devices.end());
  gpus_.insert(use.devices.begin(), use.devices.end());
}

const std::vector<Window>& Presence::windows() {
  if (windows_) return *windows_;
  constexpr int max_round = 1'000'000;
  std::vector<Window> stayed;
  for (const auto& [key, stay] : stays_) {
    if (stay.warmup || stay.role == Role::found) continue;
    stayed.push_back({{stay.begin, stay.end ? stay.end->time : Instant::max()},
                      static_cast<std::size_t>(std::clamp(stay.round, 0, max_round))});
  }
  std::ranges::sort(stayed, {}, [](const Window& window) { return window.span.begin; });

  std::vector<Window>& merged = windows_.emplace();
  for (Window window : stayed) {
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

}  // namespace jobwatt
