#include "analysis/track_share.hpp"

#include <algorithm>

namespace jobwatt::analysis {
namespace {

/// A few of the kernel's ticks, in which CPU time is counted.
constexpr Nanos shortest_piece = 40ms;

Span common_part(Span left, Span right) {
  return {std::max(left.begin, right.begin), std::min(left.end, right.end)};
}

}  // namespace

void TrackShare::divide(const SharedInterval& interval, const Drawn& drawn, const Track& job_cpu) {
  std::vector<Instant> ends = job_cpu.reading_times(interval.span, shortest_piece);
  ends.push_back(interval.span.end);
  const double whole = drawn(interval.span);
  const double share = interval.part * whole;
  const double cpu_s = job_cpu.between(interval.span).value;
  pieces_.clear();
  double given = 0;
  for (const Instant end : ends) {
    const Span piece{pieces_.empty() ? interval.span.begin : pieces_.back().span.end, end};
    const double joules = drawn(piece);
    const double due = cpu_s > 0 ? share * job_cpu.between(piece).value / cpu_s : 0;
    pieces_.push_back({piece, joules > 0 ? std::min(due / joules, 1.0) : 0});
    given += pieces_.back().part * joules;
  }
  const double of_the_rest = whole > given ? std::max(share - given, 0.0) / (whole - given) : 0;
  for (SharedInterval& piece : pieces_) piece.part += (1 - piece.part) * of_the_rest;
}

double TrackShare::part_in(Span span, const Drawn& drawn, const EnergyAccumulator& accumulator,
                           const Tracks& tracks) {
  const std::vector<SharedInterval>& intervals = accumulator.shared_intervals();
  const std::optional<TrackIndex> job_cpu = accumulator.share().job_cpu();
  double others = 0;
  const auto add = [&](const SharedInterval& each) {
    const Span common = common_part(span, each.span);
    if (common.begin < common.end) others += (1 - each.part) * drawn(common);
  };
  for (auto interval = std::ranges::upper_bound(
           intervals, span.begin, {}, [](const SharedInterval& each) { return each.span.end; });
       interval != intervals.end() && interval->span.begin < span.end; ++interval) {
    if (interval->part == 1) continue;
    if (!job_cpu || (span.begin <= interval->span.begin && interval->span.end <= span.end)) {
      add(*interval);
      continue;
    }
    if (pieces_.empty() || pieces_.front().span.begin != interval->span.begin) {
      divide(*interval, drawn, tracks[*job_cpu]);
    }
    std::ranges::for_each(pieces_, add);
  }
  return others > 0 ? std::clamp(1 - others / drawn(span), 0.0, 1.0) : 1;
}

}  // namespace jobwatt::analysis
