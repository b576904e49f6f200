#include "analysis/share_history.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace jobwatt::analysis {
namespace {

constexpr std::size_t most_share_slices = 32;

/// 0 for slices that are alike, and about 1 for those that have nothing in common.
double slice_difference(const ShareSlice& one, const ShareSlice& next) {
  // A tenth of the power matters about as much as a fiftieth of the node.
  constexpr double weight_of_power = 0.2;
  // The claim to a whole node is treated apart, and a pause is no claim at all.
  constexpr double other_kind = 0.1;
  const auto of_power = [&](double ShareSlice::* joules) {
    const double before = one.*joules / one.span.seconds();
    const double after = next.*joules / next.span.seconds();
    return before == after ? 0 : std::abs(before - after) / std::max(before, after);
  };
  const bool is_same_kind =
      one.span.end == next.span.begin && (one.least_part < 1) == (next.least_part < 1);
  const double pause = Span{one.span.end, next.span.begin}.seconds();
  return std::max({std::abs(one.part - next.part), is_same_kind ? 0 : other_kind,
                   pause / (pause + std::min(one.span.seconds(), next.span.seconds())),
                   weight_of_power * of_power(&ShareSlice::shared_joules),
                   weight_of_power * of_power(&ShareSlice::gpu_joules)});
}

void extend_slice(ShareSlice& one, const ShareSlice& next) {
  const double node_s = one.part * one.span.seconds() + next.part * next.span.seconds();
  one.least_part = one.span.end == next.span.begin ? std::min(one.least_part, next.least_part) : 0;
  one.span.end = next.span.end;
  one.part = std::clamp(node_s / one.span.seconds(), one.least_part, 1.0);
  one.shared_joules += next.shared_joules;
  one.gpu_joules += next.gpu_joules;
}

/// The sums over the slices that hold some moment, or how they change at one.
struct SliceSums {
  int count = 0;
  int whole_count = 0;
  double part = 0;
  double least_part = 0;
  double shared_watts = 0;
  double gpu_watts = 0;

  void add(const SliceSums& more, int sign) {
    count += sign * more.count;
    whole_count += sign * more.whole_count;
    part += sign * more.part;
    least_part += sign * more.least_part;
    shared_watts += sign * more.shared_watts;
    gpu_watts += sign * more.gpu_watts;
  }

  ShareSlice over(Span span) const {
    const auto limited = [&](double sum) { return whole_count > 0 ? 1 : std::clamp(sum, 0., 1.); };
    const auto joules = [&](double watts) { return std::max(watts, 0.0) / count * span.seconds(); };
    return {span, limited(part), std::min(limited(part), limited(least_part)), joules(shared_watts),
            joules(gpu_watts)};
  }
};

}  // namespace

ShareHistory ShareHistory::of(std::span<const ShareSlice> slices) {
  std::map<Instant, SliceSums> changes;
  for (const ShareSlice& slice : slices) {
    const double seconds = slice.span.seconds();
    const SliceSums own{.count = 1,
                        .whole_count = slice.least_part < 1 ? 0 : 1,
                        .part = slice.part,
                        .least_part = slice.least_part,
                        .shared_watts = slice.shared_joules / seconds,
                        .gpu_watts = slice.gpu_joules / seconds};
    changes[slice.span.begin].add(own, 1);
    changes[slice.span.end].add(own, -1);
  }
  ShareHistory history;
  SliceSums sums;
  Instant since;
  for (const auto& [time, change] : changes) {
    if (sums.count > 0) history.add(sums.over({since, time}));
    sums.add(change, 1);
    since = time;
  }
  return history;
}

void ShareHistory::add(const ShareSlice& slice) {
  constexpr double alike = 0.02;
  if (slice.span.end <= slice.span.begin) return;
  if (!slices_.empty() && slice_difference(slices_.back(), slice) <= alike) {
    return extend_slice(slices_.back(), slice);
  }
  slices_.push_back(slice);
  if (slices_.size() <= most_share_slices) return;

  // Join the two neighbours for which that loses the least detail.
  std::vector<double> losses;
  for (std::size_t i = 0; i + 1 < slices_.size(); ++i) {
    losses.push_back(slice_difference(slices_[i], slices_[i + 1]) *
                     std::min(slices_[i].span.seconds(), slices_[i + 1].span.seconds()));
  }
  const auto first = slices_.begin() + (std::ranges::min_element(losses) - losses.begin());
  extend_slice(first[0], first[1]);
  slices_.erase(first + 1);
}

}  // namespace jobwatt::analysis
