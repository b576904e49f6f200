#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/clock.hpp"

// What a clock of a recording can show. An imported one counts from 1970, so the range ends in
// 2100. Twice its width still fits in 64 bits, which analysis relies on.

namespace jobwatt::recording {

inline constexpr Nanos earliest_time = -std::chrono::years(1);
inline constexpr Nanos latest_time = std::chrono::years(130);

constexpr bool is_possible_time(Nanos since_zero) {
  return since_zero >= earliest_time && since_zero <= latest_time;
}

enum class FrameKind : std::uint8_t {
  description = 1,
  events = 2,
  readings = 3,
  heartbeat = 4,
  marks = 5,
  profile = 6
};

inline constexpr std::size_t max_payload_bytes = std::size_t{16} << 20;

/// Adds one checksummed frame to `out`, compressed if that pays.
void append_frame(std::string& out, FrameKind kind, std::string_view payload);

/// Finds the intact frames in a stream of bytes that arrives in pieces and may be damaged.
class FrameScanner {
 public:
  using Handler = std::function<void(FrameKind, std::string_view payload)>;

  void feed(std::string_view bytes, const Handler& handle);
  /// No more will come: a frame that is still incomplete is searched for intact ones.
  void finish(const Handler& handle);

  /// Bytes that belong to no frame, and lie before an intact one.
  std::uint64_t damaged_bytes() const { return damaged_; }
  /// Bytes after the last intact frame.
  std::uint64_t trailing_bytes() const { return skipped_ + pending_.size(); }

 private:
  std::size_t scan(std::string_view bytes, bool at_end, const Handler& handle);
  bool deliver(std::string_view frame, const Handler& handle);

  std::string pending_;
  std::string decompressed_;
  std::uint64_t damaged_ = 0;
  std::uint64_t skipped_ = 0;
};

}  // namespace jobwatt::recording
