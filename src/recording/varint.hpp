#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace jobwatt::recording {

constexpr std::uint64_t zigzag(std::uint64_t value) { return (value << 1) ^ (0 - (value >> 63)); }
constexpr std::uint64_t unzigzag(std::uint64_t value) { return (value >> 1) ^ (0 - (value & 1)); }

inline void put_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

/// Reads varints. Past the end it gives zeros, and `failed` becomes true.
class VarintInput {
 public:
  explicit VarintInput(std::string_view bytes) : next_(bytes.data()), end_(next_ + bytes.size()) {}

  bool exhausted() const { return next_ == end_; }
  bool failed() const { return failed_; }

  [[gnu::always_inline]] std::uint64_t word() {
    std::uint64_t value = 0;
#pragma GCC unroll 10
    for (int shift = 0; shift < 64; shift += 7) {
      if (next_ == end_) break;
      const auto byte = static_cast<std::uint8_t>(*next_++);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    failed_ = true;
    return 0;
  }

  std::string_view bytes(std::size_t count) {
    if (count > static_cast<std::size_t>(end_ - next_)) {
      failed_ = true;
      return {};
    }
    next_ += count;
    return {next_ - count, count};
  }

 private:
  const char* next_;
  const char* end_;
  bool failed_ = false;
};

}  // namespace jobwatt::recording
