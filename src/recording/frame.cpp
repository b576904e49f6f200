#include "recording/frame.hpp"

#include <xxhash.h>
#include <zstd.h>

#include <memory>
#include <utility>

namespace jobwatt::recording {
namespace {

constexpr std::string_view magic = "\xF7JW";
constexpr std::size_t head_bytes = 8;  // magic, kind, payload length
constexpr std::size_t checksum_bytes = 4;
constexpr std::uint8_t compressed_flag = 0x80;
// Below this, compression costs more time than it saves space.
constexpr std::size_t compress_from_bytes = 1024;
// This limit keeps a small file from expanding into a huge one.
constexpr std::size_t max_compression = 1000;
// Without a limit, data full of false frame heads would be checksummed again for each of them.
constexpr std::size_t max_wasted_checksum_bytes = 4 * max_payload_bytes;
constexpr std::size_t always_checked_bytes = 4096;

void append_u32(std::string& out, std::uint32_t value) {
  for (int shift = 0; shift < 32; shift += 8) out += static_cast<char>(value >> shift);
}

std::uint32_t u32_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t value = 0;
  for (int i = 0; i < 4; ++i) {
    value |= std::uint32_t{static_cast<std::uint8_t>(bytes[offset + i])} << (8 * i);
  }
  return value;
}

std::uint32_t checksum(std::string_view bytes) {
  return static_cast<std::uint32_t>(XXH3_64bits(bytes.data(), bytes.size()));
}

/// Empty unless it saves an eighth.
std::string compress_payload(std::string_view payload) {
  if (payload.size() < compress_from_bytes) return {};
  std::string compressed(payload.size() - payload.size() / 8, '\0');
  const auto size =
      ZSTD_compress(compressed.data(), compressed.size(), payload.data(), payload.size(), 1);
  compressed.resize(ZSTD_isError(size) != 0 || size * max_compression < payload.size() ? 0 : size);
  return compressed;
}

bool decompress_payload(std::string_view compressed, std::string& out) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  const auto size = ZSTD_getFrameContentSize(compressed.data(), compressed.size());
  if (size > std::min(max_payload_bytes, compressed.size() * max_compression)) return false;
  out.resize(size);
  return ZSTD_decompressDCtx(context.get(), out.data(), size, compressed.data(),
                             compressed.size()) == size;
}

}  // namespace

void append_frame(std::string& out, FrameKind kind, std::string_view payload) {
  const std::string compressed = compress_payload(payload);
  if (!compressed.empty()) payload = compressed;
  const std::size_t start = out.size();
  out += magic;
  out += static_cast<char>(static_cast<std::uint8_t>(kind) |
                           (compressed.empty() ? 0 : compressed_flag));
  append_u32(out, static_cast<std::uint32_t>(payload.size()));
  out += payload;
  append_u32(out, checksum(std::string_view(out).substr(start)));
}

void FrameScanner::feed(std::string_view bytes, const Handler& handle) {
  pending_ += bytes;
  pending_.erase(0, scan(pending_, false, handle));
}

void FrameScanner::finish(const Handler& handle) {
  pending_.erase(0, scan(pending_, true, handle));
}

std::size_t FrameScanner::scan(std::string_view bytes, bool at_end, const Handler& handle) {
  std::size_t offset = 0;
  std::size_t wasted = 0;
  while (bytes.size() - offset >= head_bytes) {
    const std::string_view rest = bytes.substr(offset);
    const std::size_t length = u32_at(rest, head_bytes - 4);
    const std::size_t size = head_bytes + length + checksum_bytes;
    if (rest.starts_with(magic) && length <= max_payload_bytes) {
      if (size > rest.size() && !at_end) break;
      const bool is_tried = size <= rest.size() &&
                            (wasted < max_wasted_checksum_bytes || size <= always_checked_bytes);
      if (is_tried && deliver(rest.substr(0, size), handle)) {
        damaged_ += std::exchange(skipped_, 0);
        offset += size;
        continue;
      }
      if (is_tried) wasted += size;
    }
    const std::size_t step = std::min(rest.find(magic.front(), 1), rest.size());
    skipped_ += step;
    offset += step;
  }
  return offset;
}

bool FrameScanner::deliver(std::string_view frame, const Handler& handle) {
  const std::string_view checked = frame.substr(0, frame.size() - checksum_bytes);
  if (checksum(checked) != u32_at(frame, checked.size())) return false;
  const auto kind = static_cast<std::uint8_t>(frame[magic.size()]);
  std::string_view payload = checked.substr(head_bytes);
  if ((kind & compressed_flag) != 0) {
    if (!decompress_payload(payload, decompressed_)) return false;
    payload = decompressed_;
  }
  handle(static_cast<FrameKind>(kind & ~compressed_flag), payload);
  return true;
}

}  // namespace jobwatt::recording
