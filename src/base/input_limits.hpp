#pragma once

#include <cstdint>
#include <string_view>

#include "base/files.hpp"

// Checks that come before an input costs memory. docs/limits.md lists every limit.

namespace jobwatt {

/// Throws the Error that names the file and the limit.
[[noreturn]] void refuse_large_file(const fs::path& path, std::uint64_t limit);

/// Throws Error if the file is larger. One that is absent, or has no size, passes.
void check_file_size(const fs::path& path, std::uint64_t limit);

/// Gives back the text, for a parser. Throws Error, with the reason alone, if it nests too deeply:
/// copying or printing such a value would overflow the stack.
std::string_view shallow_json(std::string_view text);

}  // namespace jobwatt
