#include "base/text_file.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/input_limits.hpp"

namespace jobwatt {
namespace {

struct Encoding {
  const char* name;
  std::size_t unit_bytes;
};

Encoding encoding_of(std::string_view bytes) {
  if (bytes.size() < 2) return {"UTF-8", 1};
  if (bytes.starts_with("\xFF\xFE") || (bytes[0] != 0 && bytes[1] == 0)) return {"UTF-16LE", 2};
  if (bytes.starts_with("\xFE\xFF") || (bytes[0] == 0 && bytes[1] != 0)) return {"UTF-16BE", 2};
  return {"UTF-8", 1};
}

struct Decoded {
  std::string text;
  std::optional<std::size_t> first_fault;  ///< Where in `text` something was replaced.
};

/// A character that the end of the bytes cuts in two is left out.
Decoded decode(std::string_view bytes) {
  const Encoding encoding = encoding_of(bytes);
  iconv_t opened = iconv_open("UTF-8", encoding.name);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw Error(fmt::format("cannot read {}: this system's iconv lacks it", encoding.name));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);

  Decoded decoded;
  decoded.text.reserve(bytes.size() / encoding.unit_bytes);
  char* from = const_cast<char*>(bytes.data());  // iconv only reads it
  for (std::size_t left = bytes.size(); left > 0;) {
    std::array<char, 1U << 16> chunk;
    char* to = chunk.data();
    std::size_t room = chunk.size();
    const int failure = iconv(converter.get(), &from, &left, &to, &room) == SIZE_MAX ? errno : 0;
    decoded.text.append(chunk.data(), to);
    if (failure == EINVAL) break;
    if (failure != EILSEQ) continue;
    if (!decoded.first_fault) decoded.first_fault = decoded.text.size();
    decoded.text += "\uFFFD";
    from += encoding.unit_bytes;
    left -= encoding.unit_bytes;
  }
  return decoded;
}

std::string with_plain_lines(std::string text) {
  if (text.starts_with("\uFEFF")) text.erase(0, 3);
  std::size_t kept = std::min(text.find('\r'), text.size());
  for (std::size_t i = kept; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] == '\n') continue;
    text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
  return text;
}

}  // namespace

std::string read_text_file(const fs::path& path, std::size_t limit) {
  check_file_size(path, limit);
  std::optional<std::string> bytes = read_file(path, std::max(limit, limit + 1));
  if (!bytes) throw Error(cannot("read", path));
  if (bytes->size() > limit) refuse_large_file(path, limit);
  Decoded decoded = decode(*bytes);
  bytes.reset();
  if (decoded.first_fault) {
    const std::string before = with_plain_lines(decoded.text.substr(0, *decoded.first_fault));
    throw Error(fmt::format("{}:{}: this line is neither UTF-8 nor UTF-16; save the file as UTF-8",
                            path.native(), std::ranges::count(before, '\n') + 1));
  }
  return with_plain_lines(std::move(decoded.text));
}

std::string to_plain_utf8(std::string_view bytes) { return with_plain_lines(decode(bytes).text); }

}  // namespace jobwatt
