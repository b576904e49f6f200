#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

namespace jobwatt::formats {

/// Appends the fields of a Protocol Buffers message to a string, in the binary wire format.
class ProtobufWriter {
 public:
  explicit ProtobufWriter(std::string& bytes) : bytes_(bytes) {}

  /// For int32, int64, uint32, uint64 and enums, which are all encoded alike.
  void add_integer(int field, auto value) {
    append_key(field, WireType::varint);
    append_varint(bytes_, static_cast<std::uint64_t>(value));
  }

  void add_double(int field, double value) {
    append_key(field, WireType::fixed64);
    const auto bits = std::bit_cast<std::uint64_t>(value);
    for (unsigned shift = 0; shift < 64; shift += 8) bytes_ += static_cast<char>(bits >> shift);
  }

  void add_string(int field, std::string_view text) {
    add_with_length(field, [&] { bytes_ += text; });
  }

  void add_packed_integers(int field, const auto& values) {
    add_with_length(field, [&] {
      for (const auto value : values) append_varint(bytes_, static_cast<std::uint64_t>(value));
    });
  }

  /// The fields that `fill` adds to this writer go into the inner message.
  void add_message(int field, const auto& fill) { add_with_length(field, fill); }

 private:
  enum class WireType : unsigned { varint = 0, fixed64 = 1, with_length = 2 };

  static void append_varint(std::string& bytes, std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
    bytes += static_cast<char>(value);
  }

  void append_key(int field, WireType type) {
    append_varint(bytes_, static_cast<unsigned>(field) << 3U | static_cast<unsigned>(type));
  }

  void add_with_length(int field, const auto& append_content) {
    append_key(field, WireType::with_length);
    const std::size_t start = bytes_.size();
    append_content();
    std::string length;
    append_varint(length, bytes_.size() - start);
    bytes_.insert(start, length);
  }

  std::string& bytes_;
};

}  // namespace jobwatt::formats
