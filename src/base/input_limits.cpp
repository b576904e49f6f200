#include "base/input_limits.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/units.hpp"

namespace jobwatt {

void check_file_size(const fs::path& path, std::uint64_t limit) {
  std::error_code has_none;
  const std::uintmax_t size = fs::file_size(path, has_none);
  if (has_none || size <= limit) return;
  throw Error(fmt::format("cannot read {}: it is larger than {}", path.native(),
                          format_bytes(static_cast<double>(limit))));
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
