#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace jobwatt {

/// Another program's file may be cut in the middle of a letter, or hold NUL bytes after a crash.
enum class Writer { person, program };

/// A file in UTF-8, or in what its byte order mark declares, as UTF-8 with LF. Lines keep their
/// numbers. Throws Error if it cannot be read, is longer than `limit` bytes, or is in another
/// encoding, and then names the line.
std::string read_text_file(const fs::path& path, std::size_t limit = std::size_t{1} << 26,
                           Writer writer = Writer::person);

/// For a file that may be in any encoding: only a byte order mark and the ends of lines are acted
/// on.
std::string plain_text(std::string bytes);

/// For output: bytes that are no UTF-8 become U+FFFD.
std::string repaired_utf8(std::string_view bytes);

}  // namespace jobwatt
