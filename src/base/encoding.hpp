#pragma once

#include <string>
#include <string_view>

namespace jobwatt {

/// A text file as any editor saved it (UTF-16, a byte order mark, CR or CRLF) in UTF-8 with LF.
std::string to_plain_utf8(std::string_view bytes);

}  // namespace jobwatt
