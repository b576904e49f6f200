#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace jobwatt {

/// A text file as any editor saved it (UTF-16, a byte order mark, CR or CRLF), in UTF-8 with LF.
/// Lines keep their numbers. Throws Error if it cannot be read, is longer than `limit` bytes, or is
/// in another encoding, and then names the line.
std::string read_text_file(const fs::path& path, std::size_t limit = std::size_t{1} << 26);

/// The same of bytes that are already read, and without complaint: what is no text becomes U+FFFD.
std::string to_plain_utf8(std::string_view bytes);

}  // namespace jobwatt
