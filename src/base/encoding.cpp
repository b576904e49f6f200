#include "base/encoding.hpp"

#include <iconv.h>

#include <cstdint>

namespace jobwatt {
namespace {

const char* wide_encoding(std::string_view bytes) {
  if (bytes.size() < 2) return nullptr;
  if (bytes.starts_with("\xFF\xFE") || (bytes[0] != 0 && bytes[1] == 0)) return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF") || (bytes[0] == 0 && bytes[1] != 0)) return "UTF-16BE";
  return nullptr;
}

/// Text that does not convert comes back as it is, for its reader to refuse.
std::string from_encoding(const char* encoding, std::string input) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return input;
  std::string output(input.size() * 2, '\0');
  char* from = input.data();
  char* to = output.data();
  std::size_t from_left = input.size();
  std::size_t to_left = output.size();
  iconv(converter, &from, &from_left, &to, &to_left);
  iconv_close(converter);
  output.resize(output.size() - to_left);
  return from_left == 0 ? output : input;
}

}  // namespace

std::string to_plain_utf8(std::string_view bytes) {
  std::string text(bytes);
  if (const char* encoding = wide_encoding(bytes)) text = from_encoding(encoding, text);
  std::string plain;
  plain.reserve(text.size());
  for (std::size_t i = text.starts_with("\xEF\xBB\xBF") ? 3 : 0; i < text.size(); ++i) {
    if (text[i] != '\r') {
      plain += text[i];
    } else if (text[i + 1] != '\n') {
      plain += '\n';
    }
  }
  return plain;
}

}  // namespace jobwatt
