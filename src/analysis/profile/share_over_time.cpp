#include "analysis/profile/share_over_time.hpp"

#include <algorithm>

#include "analysis/share_formula.hpp"

namespace jobwatt::analysis {

ShareOverTime::ShareOverTime(const Tracks& tracks, const ActiveExecutions& active,
                             const EnergyAccumulator& accumulator)
    : tracks_(tracks), accumulator_(accumulator) {
  const std::vector<Meter> meters = accumulator.meters(tracks, active);
  const MeterSelection selection = choose_meters(meters, accumulator.duration_s());
  for (const ShareTerm& term : share_formula(selection, accumulator, tracks, 0).terms) {
    if (term.meter == nullptr) {
      has_estimate_ = accumulator.estimate(tracks) != nullptr;
    } else if (term.meter->is_valid() && (term.by_cpu_time || !term.meter->is_gpu())) {
      meters_.emplace_back(term.meter->track, term.is_subtracted ? -1 : 1);
    }
  }
}

double ShareOverTime::drawn_in(Span span) const {
  double joules = has_estimate_ ? accumulator_.estimate_in(span, tracks_).value : 0;
  for (const auto& [track, sign] : meters_) joules += sign * tracks_[track].between(span).value;
  return std::max(joules, 0.0);
}

ShareOverTime::Amount ShareOverTime::in(Span span) const {
  const std::vector<SharedInterval>& intervals = accumulator_.shared_intervals();
  const std::optional<TrackIndex> job_cpu = accumulator_.share().job_cpu();
  Amount amount;
  auto each = std::ranges::upper_bound(intervals, span.begin, {},
                                       [](const SharedInterval& one) { return one.span.end; });
  for (; each != intervals.end() && each->span.begin < span.end; ++each) {
    const Span piece{std::max(span.begin, each->span.begin), std::min(span.end, each->span.end)};
    if (includes(accumulator_.elsewhere().work, piece.begin)) continue;
    amount.seconds += piece.seconds();
    const double drawn = drawn_in(piece);
    amount.drawn_joules += drawn;
    amount.joules += each->part * drawn;
    if (!job_cpu || piece.end <= piece.begin) continue;
    amount.job_cpu_s +=
        tracks_[*job_cpu].between(each->span).value * piece.seconds() / each->span.seconds();
  }
  return amount;
}

}  // namespace jobwatt::analysis
