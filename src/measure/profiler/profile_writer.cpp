#include "measure/profiler/profile_writer.hpp"

#include <algorithm>
#include <utility>

namespace jobwatt::measure::profiler {
namespace {

// An entry takes about three bytes.
constexpr double tick_entries_per_s = 250;
constexpr double rank_entries_per_s = 40;
/// Analysis waits for no longer one.
constexpr Nanos longest_tick = 2s;
constexpr std::int64_t highest_least_count = 128;

std::vector<recording::StackAmount> amounts_of(
    const std::map<std::uint32_t, std::uint64_t>& counts) {
  std::vector<recording::StackAmount> amounts;
  amounts.reserve(counts.size());
  for (const auto& [stack, count] : counts) amounts.push_back({stack, count});
  return amounts;
}

}  // namespace

ProfileWriter::ProfileWriter(StackNumbers& numbers, TickGrid grid, Nanos sample_period)
    : numbers_(numbers), grid_(grid), sample_period_(sample_period) {
  // A tick has room for a few samples, and ends with a reading of the meters where it can.
  grid_.period *= (2 * sample_period - 1ms) / grid.period + 1;
  tick_ = grid_.period = std::min<Nanos>(grid_.period, 1s);
}

Instant ProfileWriter::tick_end_after(Instant time) const {
  return time + tick_ - (time - grid_.origin) % tick_;
}

void ProfileWriter::add(Instant time, std::uint32_t stack, const SampleOwner& owner) {
  time = std::max(time, written_until_);
  ++ticks_[time + grid_.period - (time - grid_.origin) % grid_.period][stack];
  if (owner.rank)
    ++(owner.is_main_thread ? ranks_[*owner.rank].first : ranks_[*owner.rank].second)[stack];
}

void ProfileWriter::spread(Instant begin, Instant end, std::uint64_t count, std::uint32_t stack,
                           const SampleOwner& owner) {
  begin = std::clamp(begin, std::min(written_until_, end), end);
  for (std::uint64_t i = 0; i < count; ++i)
    add(begin + from_seconds(to_seconds(end - begin) * (static_cast<double>(i) + 0.5) /
                             static_cast<double>(count)),
        stack, owner);
}

void ProfileWriter::adapt_tick(std::size_t entries, Nanos elapsed) {
  const double gain = tick_entries_per_s * to_seconds(elapsed) - static_cast<double>(entries);
  spare_entries_ = std::clamp(spare_entries_ + gain, -most_spare_entries, most_spare_entries);
  if (spare_entries_ < 0 && gain < 0) {
    if (2 * tick_ <= longest_tick) {
      tick_ *= 2;
    } else {
      least_count_ = std::min(2 * least_count_, highest_least_count);
    }
  } else if (spare_entries_ > most_spare_entries / 100) {
    if (least_count_ > 1) {
      least_count_ /= 2;
    } else if (tick_ > grid_.period) {
      tick_ /= 2;
    }
  }
}

/// A rare stack is written in fewer ticks, with more samples in each. Its total stays right to
/// within half of `least_count_`.
void ProfileWriter::thin(Counts& counts) {
  if (least_count_ == 1) return;
  for (auto& [stack, count] : counts) {
    std::int64_t& unwritten = unwritten_[stack] += static_cast<std::int64_t>(count);
    const std::int64_t written =
        2 * unwritten >= least_count_ ? std::max(unwritten, least_count_) : 0;
    unwritten -= written;
    count = written;
  }
  std::erase_if(counts, [](const auto& entry) { return entry.second == 0; });
}

std::string ProfileWriter::take(Instant now, bool all) {
  recording::Profile profile{.kind = recording::ProfileKind::stacks, .unit = sample_period_};
  const Instant until = std::max(all ? now : tick_end_after(now) - tick_, written_until_);
  std::map<Instant, Counts> joined;
  while (!ticks_.empty() && (all || ticks_.begin()->first <= until)) {
    const auto part = ticks_.extract(ticks_.begin());
    Counts& sum = joined[tick_end_after(part.key() - 1ns)];
    for (const auto& [stack, count] : part.mapped()) sum[stack] += count;
  }
  std::size_t entries = 0;
  for (auto& [end, counts] : joined) {
    thin(counts);
    profile.ticks.push_back({std::clamp(end - tick_, written_until_, until),
                             std::clamp(end, written_until_, until), amounts_of(counts)});
    entries += counts.size();
  }
  if (until > written_until_) adapt_tick(entries, until - written_until_);
  written_until_ = until;

  std::size_t rank_entries = 0;
  for (const auto& [rank, counts] : ranks_)
    rank_entries += counts.first.size() + counts.second.size();
  if (all ||
      to_seconds(now - ranks_written_) * rank_entries_per_s >= static_cast<double>(rank_entries)) {
    for (const auto& [rank, counts] : std::exchange(ranks_, {}))
      profile.ranks.push_back({rank, amounts_of(counts.first), amounts_of(counts.second)});
    ranks_written_ = now;
  }
  numbers_.describe_new(profile);
  return encode_profile(profile);
}

}  // namespace jobwatt::measure::profiler
