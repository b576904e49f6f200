#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "recording/series.hpp"

namespace jobwatt::recording {

/// Series that were read together, over some ticks. `values` holds one row per tick.
struct Block {
  std::vector<Instant> times;
  std::vector<SeriesId> series;
  std::vector<std::int64_t> values;

  std::int64_t at(std::size_t tick, std::size_t column) const {
    return values[tick * series.size() + column];
  }
  bool operator==(const Block&) const = default;
};

/// A frame holds at most this many readings, so that a forged one cannot exhaust memory.
inline constexpr std::size_t max_readings_per_frame = std::size_t{1} << 20;

/// The payload of a readings frame. Blocks without ticks are left out.
std::string encode_readings(std::span<const Block> blocks);

/// Decodes readings frames, and keeps its memory from one to the next.
class ReadingsDecoder {
 public:
  /// Valid until the next call. Empty if the payload is malformed.
  std::span<const Block> decode(std::string_view payload);

 private:
  std::vector<Block> blocks_;
};

}  // namespace jobwatt::recording
