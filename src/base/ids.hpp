#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace jobwatt {

std::string_view version();

std::string random_hex(std::size_t digits);

/// Up to 16 digits that depend on `text` alone, on every machine.
std::string digest_hex(std::string_view text, std::size_t digits);

/// Whether `text` matches [A-Za-z0-9._-]{1,64} and is safe as the name of a folder.
bool is_identifier(std::string_view text);

/// `text` with every other character replaced, cut to `limit`.
std::string to_identifier(std::string_view text, std::size_t limit = 64);

}  // namespace jobwatt
