#include "analysis/step_curve.hpp"

#include <algorithm>

namespace jobwatt::analysis {
namespace {

using CurveStep = StepCurve::Step;

/// Leaves one step for each `width` intervals that have any.
void add_up_steps(std::vector<CurveStep>& steps, std::uint32_t width) {
  if (!std::ranges::is_sorted(steps, {}, &CurveStep::first)) {
    std::ranges::stable_sort(steps, {}, &CurveStep::first);
  }
  std::size_t kept = 0;
  for (const CurveStep step : steps) {
    const std::uint32_t first = step.first & ~(width - 1);
    if (kept > 0 && steps[kept - 1].first == first) {
      steps[kept - 1].value += step.value;
    } else {
      steps[kept++] = {first, first + width, step.value};
    }
  }
  steps.resize(kept);
  steps.shrink_to_fit();
}

}  // namespace

std::optional<double> StepCurve::at(std::size_t interval) const {
  const auto step = std::ranges::upper_bound(steps, interval, {}, &Step::end);
  if (step == steps.end() || step->first > interval) return std::nullopt;
  return step->value;
}

std::size_t StepCurve::next_change(std::size_t interval) const {
  const auto step = std::ranges::upper_bound(steps, interval, {}, &Step::end);
  if (step == steps.end()) return SIZE_MAX;
  return step->first > interval ? step->first : step->end;
}

void IntervalSums::add(StepCurve& curve, std::size_t interval, double amount) {
  const std::uint32_t first = static_cast<std::uint32_t>(interval) & ~(width_ - 1);
  if (!curve.empty() && curve.steps.back().first == first) {
    curve.steps.back().value += amount;
    return;
  }
  curve.steps.push_back({first, first + width_, amount});
  if (++sums_ > 2 * std::max(most_sums_, curves_.size())) compact();
}

void IntervalSums::compact() {
  for (;; width_ *= 2) {
    sums_ = 0;
    for (auto& [name, curve] : curves_) {
      add_up_steps(curve.steps, width_);
      sums_ += curve.steps.size();
    }
    if (sums_ <= std::max(most_sums_, curves_.size())) return;
  }
}

IntervalSums::Curves IntervalSums::rates(std::span<const Interval> intervals) && {
  compact();
  std::vector<Nanos> time_before(intervals.size() + 1);
  for (std::size_t i = 0; i < intervals.size(); ++i) {
    time_before[i + 1] = time_before[i] + (intervals[i].end - intervals[i].begin);
  }
  for (auto& [name, curve] : curves_) {
    for (CurveStep& step : curve.steps) {
      step.end = std::min(step.end, static_cast<std::uint32_t>(intervals.size()));
      step.value /= to_seconds(time_before[step.end] - time_before[step.first]);
    }
  }
  return std::move(curves_);
}

IntervalSums::Curves IntervalSums::running_totals(std::size_t intervals) && {
  compact();
  for (auto& [name, curve] : curves_) {
    std::vector<CurveStep>& steps = curve.steps;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (i > 0) steps[i].value += steps[i - 1].value;
      steps[i].end =
          i + 1 < steps.size() ? steps[i + 1].first : static_cast<std::uint32_t>(intervals);
    }
  }
  return std::move(curves_);
}

}  // namespace jobwatt::analysis
