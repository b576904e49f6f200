#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobwatt {

namespace fs = std::filesystem;

/// The first `limit` bytes of a file. On failure there is nothing and errno says why.
std::optional<std::string> read_file(const fs::path& path, std::size_t limit = 1U << 26);

/// The same without blanks around it, for the one-line files of /sys and /proc.
std::optional<std::string> read_trimmed(const fs::path& path);

/// The names in a folder, with numbers in numeric order (card2 before card10). None on failure.
std::vector<std::string> list_folder(const fs::path& folder);

/// Orders names as people do: "n2" before "n10".
bool naturally_before(std::string_view left, std::string_view right);

/// The file appears whole or not at all. Throws Error.
void replace_file(const fs::path& path, std::string_view content);

}  // namespace jobwatt
