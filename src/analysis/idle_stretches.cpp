#include "analysis/idle_stretches.hpp"

#include <algorithm>

namespace jobwatt::analysis {
namespace {

constexpr double most_idle_cpus = 0.05;
constexpr double most_idle_gpu_percent = 5;
constexpr double shortest_idle_s = 3;
constexpr std::size_t most_idle_spans = 256;

bool stays_below(const Integral& amount, double rate, Span span) {
  return amount.missing_s < span.seconds() / 2 && amount.value < rate * span.seconds();
}

bool are_gpus_idle(Span span, const Tracks& tracks, const ActiveExecutions& active) {
  std::size_t idle = 0;
  for (TrackIndex index = 0; index < tracks.size(); ++index) {
    const recording::Series& series = tracks[index].series();
    if (series.quantity != recording::quantity::utilisation ||
        !active.gpus().contains(series.device))
      continue;
    if (!stays_below(tracks[index].between(span), most_idle_gpu_percent, span)) return false;
    ++idle;
  }
  return idle >= active.gpus().size();
}

}  // namespace

void IdleStretches::enter(const std::vector<Instant>& edges, std::span<const Integral> cpu,
                          const Tracks& tracks, const ActiveExecutions& active) {
  for (std::size_t i = 0; i < cpu.size(); ++i) {
    const Span span{edges[i], edges[i + 1]};
    if (!stays_below(cpu[i], most_idle_cpus, span) || !are_gpus_idle(span, tracks, active))
      continue;
    if (!spans_.empty() && spans_.back().end == span.begin) {
      spans_.back().end = span.end;
      continue;
    }
    if (!spans_.empty() &&
        (spans_.back().seconds() < shortest_idle_s || spans_.size() == most_idle_spans))
      spans_.pop_back();
    spans_.push_back(span);
  }
}

Spans IdleStretches::spans() const {
  Spans spans = spans_;
  if (!spans.empty() && spans.back().seconds() < shortest_idle_s) spans.pop_back();
  return spans;
}

}  // namespace jobwatt::analysis
