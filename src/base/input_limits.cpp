#include "base/input_limits.hpp"

#include <array>

#include <fmt/format.h>

#include "base/error.hpp"

namespace jobwatt {

void refuse_large_file(const fs::path& path, std::uint64_t limit) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB"};
  std::size_t step = 0;
  for (; limit % 1024 == 0 && step + 1 < units.size(); ++step) limit /= 1024;
  throw Error(
      fmt::format("cannot read {}: it is larger than {} {}", path.native(), limit, units[step]));
}

void check_file_size(const fs::path& path, std::uint64_t limit) {
  std::error_code has_none;
  const std::uintmax_t size = fs::file_size(path, has_none);
  if (has_none || size <= limit) return;
  refuse_large_file(path, limit);
}

std::string_view shallow_json(std::string_view text) {
  constexpr int deepest = 100;
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size() && depth >= 0; ++at) {
    const char letter = text[at];
    if (letter == '\\') ++at;
    if (letter == '"') quoted = !quoted;
    if (quoted) continue;
    if (letter == ']' || letter == '}') --depth;
    if ((letter == '[' || letter == '{') && ++depth > deepest) {
      throw Error(fmt::format("its JSON is nested more than {} deep", deepest));
    }
  }
  return text;
}

}  // namespace jobwatt
