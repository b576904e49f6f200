#include "base/text_file.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/files.hpp"

namespace jobwatt {
namespace {

struct Encoding {
  const char* name;
  std::size_t unit_bytes;
};

constexpr Encoding utf8{"UTF-8", 1};

Encoding encoding_of(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE")) return {"UTF-16LE", 2};
  return bytes.starts_with("\xFE\xFF") ? Encoding{"UTF-16BE", 2} : utf8;
}

struct Decoded {
  std::string text;
  std::size_t first_fault = std::string::npos;  ///< Where in `text` something was replaced.
  bool is_cut = false;  ///< It ends in the middle of a letter, which is left out.
};

Decoded decode(std::string_view bytes, Encoding encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.name);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw Error(fmt::format("cannot read {}: this system's iconv lacks it", encoding.name));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);

  Decoded decoded;
  decoded.text.reserve(bytes.size() / encoding.unit_bytes);
  char* from = const_cast<char*>(bytes.data());  // iconv only reads it
  for (std::size_t left = bytes.size(); left > 0 && !decoded.is_cut;) {
    std::array<char, 1U << 16> chunk;
    char* to = chunk.data();
    std::size_t room = chunk.size();
    const int failure = iconv(converter.get(), &from, &left, &to, &room) == SIZE_MAX ? errno : 0;
    decoded.text.append(chunk.data(), to);
    decoded.is_cut = failure == EINVAL;
    if (failure != EILSEQ) continue;
    decoded.first_fault = std::min(decoded.first_fault, decoded.text.size());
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

std::string read_text_file(const fs::path& path, std::size_t limit, Writer writer) {
  check_file_size(path, limit);
  std::optional<std::string> bytes = read_file(path, std::max(limit, limit + 1));
  if (!bytes) throw Error(cannot("read", path));
  if (bytes->size() > limit) refuse_large_file(path, limit);
  Decoded decoded = decode(*bytes, encoding_of(*bytes));
  bytes.reset();
  std::size_t fault = decoded.first_fault;
  if (writer == Writer::person) {
    fault =
        std::min({fault, decoded.text.find('\0'), decoded.is_cut ? decoded.text.size() : fault});
  }
  if (fault != std::string::npos) {
    const std::string before = with_plain_lines(decoded.text.substr(0, fault));
    throw Error(
        fmt::format("{}:{}: this line is neither UTF-8 nor UTF-16 with a byte order mark; save the "
                    "file as UTF-8",
                    path.native(), std::ranges::count(before, '\n') + 1));
  }
  return with_plain_lines(std::move(decoded.text));
}

std::string plain_text(std::string bytes) {
  const Encoding encoding = encoding_of(bytes);
  return with_plain_lines(encoding.unit_bytes == 1 ? std::move(bytes)
                                                   : decode(bytes, encoding).text);
}

std::string repaired_utf8(std::string_view bytes) {
  Decoded decoded = decode(bytes, utf8);
  if (decoded.is_cut) decoded.text += "\uFFFD";
  return std::move(decoded.text);
}

}  // namespace jobwatt
