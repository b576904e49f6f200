#include "live/follow/lines.hpp"

#include <algorithm>
#include <bit>

namespace jobwatt::live {
namespace {

// Of one run. A point takes 16 bytes.
constexpr std::size_t favoured_points = std::size_t{3} << 20;
constexpr std::size_t other_points = std::size_t{6} << 20;
constexpr std::size_t least_depth = 16;
constexpr std::size_t greatest_depth = 512;

}  // namespace

Line& Lines::make(const KeyInfo& key, LineOwner owner, bool favoured) {
  const auto [entry, is_new] = lines_.try_emplace({&key, owner});
  if (owner.rank) ranks_.insert(*owner.rank);
  if (is_new && favoured) {
    entry->second.is_favoured = true;
    ++favoured_;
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

void Lines::add(Line& line, Span span, Amount amount) {
  const std::size_t fair =
      line.is_favoured ? favoured_points / favoured_ : other_points / (lines_.size() - favoured_);
  const std::size_t depth =
      std::clamp(std::bit_floor(fair / recordings_), least_depth, greatest_depth);
  const WallTime begin = wall(span.begin);
  const WallTime end = wall(span.end);
  line.trace.add(begin, end, amount, depth);
  if (line.trace.end() < end || line.trace.empty()) return;  // it is timed beyond all reason
  if (!extent_) extent_ = {begin, end};
  extent_ = {std::min(extent_->first, begin), std::max(extent_->second, end)};
}

}  // namespace jobwatt::live
