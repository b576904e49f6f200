#include "recording/readings.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "recording/varint.hpp"

// The layout is in docs/reference/recording.md. All arithmetic is modulo 2^64, so any value
// survives.

namespace jobwatt::recording {
namespace {

using CodeWord = std::uint64_t;

enum Coding : CodeWord { all_missing = 0, constant = 1, deltas = 2, second_deltas = 3 };
constexpr CodeWord coding_mask = 3;
constexpr CodeWord has_divisor = 4;
constexpr CodeWord has_holes = 8;
constexpr int mode_bits = 4;

constexpr CodeWord magnitude(CodeWord value) { return (value >> 63) != 0 ? 0 - value : value; }
constexpr std::size_t varint_bytes(CodeWord value) { return (std::bit_width(value | 1) + 6) / 7; }

/// Turns the values after the first into steps, and returns how they are coded.
Coding to_steps(std::vector<CodeWord>& values, CodeWord& divisor) {
  if (values.empty()) return all_missing;
  std::adjacent_difference(values.begin(), values.end(), values.begin());
  const std::span steps = std::span(values).subspan(1);
  for (const CodeWord step : steps) {
    if (divisor != 1) divisor = std::gcd(divisor, magnitude(step));
  }
  if (divisor == 0) return constant;
  if (steps.size() < 2 || divisor >> 63 != 0) divisor = 1;

  std::size_t first_order = 0;
  std::size_t second_order = 0;
  CodeWord previous = 0;
  for (CodeWord& step : steps) {
    if (divisor > 1) step = static_cast<std::int64_t>(step) / static_cast<std::int64_t>(divisor);
    first_order += varint_bytes(zigzag(step));
    second_order += varint_bytes(zigzag(step - previous));
    previous = step;
  }
  if (first_order <= second_order) return deltas;
  std::adjacent_difference(steps.begin(), steps.end(), steps.begin());
  return second_deltas;
}

/// `tag` is stored in the mode's spare bits. `holes` has a bit per tick, or is empty.
void put_column(std::string& out, CodeWord tag, std::vector<CodeWord>& values,
                std::string_view holes) {
  CodeWord divisor = 0;
  const Coding coding = to_steps(values, divisor);
  if (coding == all_missing) holes = {};
  put_varint(out, tag << mode_bits | coding | (divisor > 1 ? has_divisor : 0) |
                      (holes.empty() ? 0 : has_holes));
  out += holes;
  if (divisor > 1) put_varint(out, divisor);
  if (coding == constant) values.resize(1);
  for (const CodeWord value : values) put_varint(out, zigzag(value));
}

/// Leaves the readings that exist in `values`, and returns the bitmap of the others.
std::string gather(const Block& block, std::size_t column, std::vector<CodeWord>& values) {
  std::string holes;
  values.clear();
  for (std::size_t tick = 0; tick < block.times.size(); ++tick) {
    const std::int64_t value = block.at(tick, column);
    if (value != no_reading) {
      values.push_back(value);
      continue;
    }
    holes.resize((block.times.size() + 7) / 8);
    holes[tick / 8] = static_cast<char>(holes[tick / 8] | 1 << tick % 8);
  }
  return holes;
}

CodeWord time_unit(std::span<const Block> blocks) {
  const auto in_whole_microseconds = [](const Block& block) {
    return std::ranges::all_of(block.times,
                               [](Instant time) { return time.time_since_epoch() % 1us == 0ns; });
  };
  return std::ranges::all_of(blocks, in_whole_microseconds) ? 1000 : 1;
}

/// Calls `store(tick, value)` for every tick, and returns the column's tag.
template <class Store>
[[gnu::always_inline]] inline CodeWord take_column(VarintInput& input, std::size_t ticks,
                                                   Store store) {
  const CodeWord mode = input.word();
  // Slow sources have one tick in a frame, so most columns are like this.
  if (ticks == 1 && (mode & (coding_mask | has_divisor | has_holes)) == constant) {
    store(0, unzigzag(input.word()));
    return mode >> mode_bits;
  }
  const CodeWord coding = mode & coding_mask;
  const std::string_view holes = (mode & has_holes) != 0 ? input.bytes((ticks + 7) / 8) : "";
  const CodeWord divisor = (mode & has_divisor) != 0 ? input.word() : 1;
  const CodeWord carry = coding == second_deltas ? ~CodeWord{0} : 0;
  CodeWord value =
      coding == all_missing ? static_cast<CodeWord>(no_reading) : unzigzag(input.word());
  CodeWord step = 0;
  const auto advance = [&] {
    step = (step & carry) + unzigzag(input.word());
    value += step * divisor;
  };

  if (holes.empty() && coding >= deltas) {
    store(0, value);
    for (std::size_t tick = 1; tick < ticks; ++tick) {
      advance();
      store(tick, value);
    }
    return mode >> mode_bits;
  }
  bool first = true;
  for (std::size_t tick = 0; tick < ticks; ++tick) {
    const bool hole = !holes.empty() && (holes[tick / 8] >> tick % 8 & 1) != 0;
    if (!hole && !std::exchange(first, false) && coding >= deltas) advance();
    store(tick, hole ? static_cast<CodeWord>(no_reading) : value);
  }
  return mode >> mode_bits;
}

/// Frames of different shapes would each leave other blocks large.
bool holds_too_much(const std::vector<Block>& blocks) {
  std::size_t words = 0;
  for (const Block& block : blocks) words += 16 + block.times.capacity() + block.values.capacity();
  return words > 2 * max_readings_per_frame;
}

}  // namespace

std::string encode_readings(std::span<const Block> blocks) {
  std::string out;
  std::vector<CodeWord> values;
  const CodeWord unit = time_unit(blocks);
  put_varint(out, unit);
  CodeWord origin = 0;
  CodeWord next_id = 0;
  for (const Block& block : blocks) {
    if (block.times.empty()) continue;
    put_varint(out, block.times.size());
    values.clear();
    for (const Instant time : block.times) {
      values.push_back(time.time_since_epoch().count() / static_cast<std::int64_t>(unit) - origin);
    }
    origin += values.front();
    put_column(out, block.series.size(), values, {});
    for (std::size_t column = 0; column < block.series.size(); ++column) {
      const auto id = static_cast<CodeWord>(block.series[column]);
      const std::string holes = gather(block, column, values);
      put_column(out, zigzag(id - next_id), values, holes);
      next_id = id + 1;
    }
  }
  return out;
}

std::span<const Block> ReadingsDecoder::decode(std::string_view payload) {
  if (holds_too_much(blocks_)) blocks_.clear();
  VarintInput input(payload);
  const CodeWord unit = input.word();
  CodeWord origin = 0;
  CodeWord next_id = 0;
  std::size_t count = 0;
  std::size_t room = 2 * max_readings_per_frame;  // times count too
  while (!input.exhausted()) {
    if (count == blocks_.size()) blocks_.emplace_back();
    Block& block = blocks_[count++];
    const std::size_t ticks = input.word();
    if (ticks == 0 || ticks > room) return {};
    block.times.resize(ticks);
    CodeWord first = 0;
    const std::size_t columns = take_column(input, ticks, [&](std::size_t tick, CodeWord value) {
      if (tick == 0) first = value;
      block.times[tick] = Instant(Nanos((origin + value) * unit));
    });
    origin += first;
    if (columns >= room || (columns + 1) * ticks > room) return {};
    room -= (columns + 1) * ticks;

    block.series.resize(columns);
    block.values.resize(columns * ticks);
    for (std::size_t column = 0; column < columns; ++column) {
      std::int64_t* const cells = block.values.data() + column;
      next_id += unzigzag(take_column(input, ticks, [=](std::size_t tick, CodeWord value) {
        cells[tick * columns] = static_cast<std::int64_t>(value);
      }));
      block.series[column] = static_cast<SeriesId>(next_id++);
    }
    if (input.failed()) return {};
  }
  return {blocks_.data(), count};
}

}  // namespace jobwatt::recording
