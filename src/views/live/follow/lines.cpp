#include "views/live/follow/lines.hpp"

#include <algorithm>
#include <bit>

namespace jobwatt::views::live {
namespace {

// Of one run. A point takes 8 bytes.
constexpr SeriesHistory::Depth priority_points{.recent = 3U << 20, .whole = 3U << 20};
constexpr SeriesHistory::Depth other_points{.recent = 6U << 20, .whole = 3U << 20};
constexpr std::size_t least_depth = 16;
constexpr std::size_t greatest_depth = 512;

}  // namespace

Line& Lines::make(const KeyInfo& key, LineOwner owner, bool has_priority) {
  const auto [entry, is_new] = lines_.try_emplace({&key, owner});
  if (owner.rank) ranks_.insert(*owner.rank);
  if (is_new && has_priority) {
    entry->second.has_priority = true;
    ++priority_lines_;
  }
  return entry->second;
}

std::ranges::subrange<Lines::Map::const_iterator> Lines::of(const KeyInfo& key) const {
  const auto first = lines_.lower_bound({&key, {}});
  auto last = first;
  while (last != lines_.end() && last->first.first == &key) ++last;
  return {first, last};
}

void Lines::share_memory_among(std::size_t recordings) {
  recordings_ = std::max(recordings_, recordings);
}

std::vector<analysis::Span> Lines::seconds_of(analysis::Span span) const {
  constexpr int most_pieces = 1000;
  std::vector<analysis::Span> pieces;
  const Nanos least = (span.end - span.begin) / most_pieces;
  for (Instant begin = span.begin; begin < span.end; begin = pieces.back().end) {
    const Nanos rest_of_second = 1s - wall(begin).time_since_epoch() % 1s;
    pieces.push_back({begin, begin + std::min(span.end - begin, std::max(rest_of_second, least))});
  }
  return pieces;
}

void Lines::add(Line& line, analysis::Span span, analysis::Integral amount) {
  const SeriesHistory::Depth all = line.has_priority ? priority_points : other_points;
  const std::size_t peers =
      recordings_ * (line.has_priority ? priority_lines_ : lines_.size() - priority_lines_);
  const auto share_of = [&](std::size_t points) {
    return std::clamp(std::bit_floor(points / peers), least_depth, greatest_depth);
  };
  const WallTime begin = wall(span.begin);
  const WallTime end = wall(span.end);
  line.history.add(begin, end, amount, {share_of(all.recent), share_of(all.whole)});
  if (line.history.end() < end || line.history.empty()) return;  // the history refused its time
  if (!extent_) extent_ = {begin, end};
  extent_ = {std::min(extent_->first, begin), std::max(extent_->second, end)};
}

}  // namespace jobwatt::views::live
